package clusters

// Capabilities say what a provider can do. Nothing else goes by a provider's name.
type Capabilities struct {
	// Name is the provider's in a scenario file.
	Name string
	// Managed clusters are run by Cluster API, and are a Managed. They have control planes only, always behind a
	// balancer, and change by replacing Machines. Any other cluster is a Joiner, and is upgraded in place.
	Managed bool
}

// Providers lists them, the default first. A program can read a scenario of one that it is not linked with.
func Providers() []Capabilities { return []Capabilities{{Name: "kind"}, {Name: "capd", Managed: true}} }

// CapabilitiesOf gives none for a name that is no provider's.
func CapabilitiesOf(name string) Capabilities {
	for _, provider := range Providers() {
		if provider.Name == name {
			return provider
		}
	}
	return Capabilities{}
}

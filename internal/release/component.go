package release

// Component records where one binary or image came from.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`
	// Digest is of the binary, or of the image where no binary was handled.
	Digest string `json:"digest"`
	// Image is the reference that the cluster knows it by.
	Image string `json:"image,omitempty"`
	// StandIn says how it differs from what its reference promises.
	StandIn string `json:"standIn,omitempty"`
	// Replaces is the release in whose place it ran, if it is a user's own build.
	Replaces string `json:"replaces,omitempty"`
}

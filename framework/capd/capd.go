// Package capd lets a program run scenarios whose provider is capd. Import it for that effect alone:
//
//	import _ "github.com/relapse/relapse/framework/capd"
//
// It is apart from package framework because Cluster API's test framework, which it links, defines the flag
// -kubeconfig and Ginkgo's flags on flag.CommandLine.
package capd

import _ "github.com/relapse/relapse/clusters/capd/driver" // It registers itself.

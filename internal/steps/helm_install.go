package steps

import (
	"time"
)

func init() {
	registerFault(kind{Name: "helmInstall", Fields: "name chart [values] [namespace=default] [ready=true]", Deadline: 5 * time.Minute,
		Doc: "Renders a [Helm chart](own-cluster.md#manifests-and-charts), a directory or a `.tgz`, with the files in `values`, and applies its objects as `apply` does.",
	}, func(a fields) Apply {
		return Apply{From: new(a.Chart(a.Required("name").Label())), Ready: wantsReady(a)}
	})
}

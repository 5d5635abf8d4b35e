package scenario

func disruptService(verb Verb) func(stepArgs) Action {
	return func(a stepArgs) Action { return DisruptService{verb, a.node(), a.required("service").service()} }
}

func disruptPod(verb Verb) func(stepArgs) Action {
	return func(a stepArgs) Action { return DisruptPod{verb, a.node(), a.required("pod").label()} }
}

func disruptNode(verb Verb) func(stepArgs) Action {
	return func(a stepArgs) Action { return DisruptNode{verb, a.node()} }
}

func setServiceFlag(a stepArgs) Action {
	return SetServiceFlag{a.node(), a.required("service").service(), a.required("flag").flag(), a.required("value").oneLine()}
}

func setPodFlag(a stepArgs) Action {
	return SetPodFlag{a.node(), a.required("pod").label(), a.required("flag").flag(), a.required("value").oneLine()}
}

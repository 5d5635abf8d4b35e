package scenario

const (
	defaultDamage = 4 * kibi
	maxDamage     = mebi
	maxOffset     = 1024 * gibi
)

func copyFile(a stepArgs) Action {
	action := CopyFile{a.node(), a.required("from").path(), a.required("to").path()}
	if action.From == action.To && !a.optional("from").flawed() {
		a.optional("to").failf("from and to are the same file, %s", quote(action.To))
	}
	return action
}

func removeFile(a stepArgs) Action { return RemoveFile{a.node(), a.required("path").path()} }

func writeFile(a stepArgs) Action {
	return WriteFile{a.node(), a.required("path").path(), a.required("content").verbatim()}
}

func editFile(a stepArgs) Action {
	return EditFile{a.node(), a.required("path").path(), a.required("replace").textPattern(), a.required("with").verbatim()}
}

func damageFile(a stepArgs) Action {
	action := DamageFile{
		Node:     a.node(),
		Path:     a.required("path").path(),
		Offset:   a.optional("offset").size(0, 0, maxOffset),
		Truncate: a.optional("truncate").boolean(),
	}
	if length := a.optional("length"); !action.Truncate {
		action.Length = length.size(defaultDamage, 1, maxDamage)
	} else if length.given() {
		length.failf("length does not go with truncate, which cuts off everything from offset on")
	}
	return action
}

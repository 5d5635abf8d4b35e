package hold

import (
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/kubeadm"
)

// podWatch sees a static pod start by its first log, which the runtime opens just before it starts the container.
type podWatch struct {
	// logs is /var/log/pods, whose directories have a pod's UID in their names.
	logs fs.FS
	// current has the directory of the pod that each program last ran in. A container that crashes keeps that.
	current map[string]string
	known   []string
}

func watchPods(logs fs.FS) *podWatch {
	w := &podWatch{logs: logs, current: map[string]string{}}
	w.started()
	return w
}

// started names the programs that run in another pod than at the last call.
func (w *podWatch) started() (programs []string) {
	files, _ := fs.Glob(w.logs, "kube-system_*/*/*.log") // The pattern is sound.
	added := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return slices.Contains(w.known, file) })
	w.known = files
	slices.SortFunc(added, func(a, b string) int { return w.changed(a).Compare(w.changed(b)) })
	for _, file := range added {
		pod, program := path.Split(path.Dir(file))
		if slices.Contains(kubeadm.StaticPods(), program) && w.current[program] != pod {
			w.current[program], programs = pod, append(programs, program)
		}
	}
	return programs
}

func (w *podWatch) changed(file string) time.Time {
	info, err := fs.Stat(w.logs, file)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

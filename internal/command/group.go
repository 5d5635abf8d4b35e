package command

import (
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

// watchScript signals its own process group when its input ends, which the death of relapse brings about too.
const watchScript = `trap '' HUP TERM; read -r _; kill -"$0" 0`

// RunGroup is Run for a command from New that starts others, such as a build. They all get the signal when the
// context ends, and also when relapse is killed, upon which the kernel would end only the command itself.
func RunGroup(cmd *exec.Cmd, signal syscall.Signal) error {
	watcher := exec.Command("/bin/sh", "-c", watchScript, strconv.Itoa(int(signal)))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return fmt.Errorf("starting a shell to watch over %s: %w", cmd.Args[0], err)
	}
	defer func() {
		_ = lifeline.Close()
		_ = watcher.Wait() // It may die of its own signal.
	}()
	group := watcher.Process.Pid
	cmd.SysProcAttr.Pgid, cmd.SysProcAttr.Pdeathsig = group, 0
	cmd.Cancel = func() error { return syscall.Kill(-group, signal) }
	return Run(cmd)
}

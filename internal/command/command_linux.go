package command

import (
	"os/exec"
	"syscall"
)

func signalOnOurDeath(cmd *exec.Cmd, signal syscall.Signal) { cmd.SysProcAttr.Pdeathsig = signal }

// Isolate gives a command from New its own mount, PID, IPC and UTS namespaces. That takes root.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
}

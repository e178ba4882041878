// Command sandbox runs bin/template-operator on a local control plane, for `make demo` and `make dev`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const usage = `usage:
  sandbox run COMMAND...   run a command against a throwaway cluster, and a chart repository at $CHART_REPOSITORY
  sandbox start            leave a fresh cluster running, with its state in .dev/
  sandbox stop             stop that cluster`

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()

	root, err := controlplane.Root()
	if err != nil {
		return err
	}
	dev := devDir(filepath.Join(root, ".dev"))
	switch {
	case len(args) > 1 && args[0] == "run":
		return run(ctx, root, args[1:])
	case len(args) != 1:
		return errors.New(usage)
	case args[0] == "start":
		return dev.start(ctx)
	case args[0] == "serve":
		return dev.serve(ctx)
	case args[0] == "stop":
		return dev.stop()
	}
	return errors.New(usage)
}

// cluster tells a user how to reach a running control plane.
type cluster struct {
	kubeconfig string
	kubectlDir string
}

// withCluster keeps a control plane and the manager running for as long as use does.
func withCluster(ctx context.Context, dir string, use func(cluster) error) error {
	fmt.Println("Starting etcd, kube-apiserver and kube-controller-manager on loopback (about 10 seconds)")
	cp, err := controlplane.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer cp.Stop()

	fmt.Println("Starting the operator, with the rights in config/rbac")
	manager, err := cp.StartManager(ctx, filepath.Join(cp.Root, "bin", "template-operator"))
	if err != nil {
		return err
	}
	kubeconfig, err := cp.WriteKubeconfig("admin", cp.Admin)
	if err == nil {
		err = use(cluster{kubeconfig: kubeconfig, kubectlDir: filepath.Dir(cp.Program("kubectl"))})
	}
	if err != nil {
		manager.Kill()
		return fmt.Errorf("%w\nThe end of the operator's log:\n%s", err, manager.LogTail("", 20))
	}
	return manager.Stop()
}

func run(ctx context.Context, root string, command []string) error {
	dir, err := os.MkdirTemp("", "template-operator-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	charts, err := serveDemoChart(root)
	if err != nil {
		return err
	}
	defer charts.Stop()

	return withCluster(ctx, dir, func(c cluster) error {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(),
			"KUBECONFIG="+c.kubeconfig,
			"CHART_REPOSITORY="+charts.URL(),
			"KUBECACHEDIR="+filepath.Join(dir, "kubectl-cache"),
			"PATH="+c.kubectlDir+string(os.PathListSeparator)+os.Getenv("PATH"),
		)
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", command[0], err)
		}
		return nil
	})
}

package controlplane

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// RestartAPIServer kills the API server, and returns once another is ready at the same address, on the
// same data. It must not run beside Stop or itself.
func (cp *ControlPlane) RestartAPIServer(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(cp.Admin)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(cp.servers, func(p *Process) bool { return p.name() == "kube-apiserver" })
	old := cp.servers[i]
	old.Kill()
	next, err := startProcess(old.cmd.Path, old.logPath, old.cmd.Args[1:])
	if err != nil {
		return err
	}
	cp.servers[i] = next
	return next.await(ctx, answers(httpClient, cp.host+"/readyz"))
}

// Defects returns the first race report or recovered panic that any manager has logged, as an error.
// Neither ends a manager, and one that is killed has no exit status to tell of them.
func (p *Process) Defects() error {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err
	}
	for _, sign := range []string{"WARNING: DATA RACE", "Observed a panic"} {
		if _, report, found := strings.Cut(string(log), sign); found {
			return fmt.Errorf("the log of %s has this: %s%.8000s", p.name(), sign, report)
		}
	}
	return nil
}

package controlplane

import (
	"context"
	"slices"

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
	next, err := startProcess(old.cmd.Path, old.logPath, old.cmd.Args[1:], serverEnvironment()...)
	if err != nil {
		return err
	}
	cp.servers[i] = next
	return next.await(ctx, answers(httpClient, cp.host+"/readyz"))
}

// Package faults tests that the real manager survives failed and lost requests, its own
// death, restarts of the API server, and templates that run away.
//
// The tests share one control plane, and run one after another. Each starts the managers that it needs,
// which reach the API server through a proxy.
package faults

import (
	"context"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

var (
	repository *chartserver.Repository
	network    *proxy
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Config{
		NoManager: true,
		V1alpha1:  true,
		Setup:     setUp,
		// The exemption lets the tests cause drift under strict mode too.
		Flags: []string{"--strict-exempt=admin"},
	})
}

// setUp starts the chart repository and the proxy, which last as long as the process, and leads every manager to the proxy.
func setUp(ctx context.Context, env *framework.Environment) (err error) {
	if err := env.Apply(ctx, "default", widgets); err != nil {
		return err
	}
	if repository, err = chartserver.NewRepository(chartserver.Options{}); err != nil {
		return err
	}
	if err := serveChart("relay", map[string]string{"templates/all.yaml": relayChart}); err != nil {
		return err
	}
	account, err := env.ServiceAccount(ctx, controlplane.OperatorNamespace, controlplane.OperatorAccount)
	if err != nil {
		return err
	}
	if network, err = newProxy(account); err != nil {
		return err
	}
	kubeconfig, err := env.WriteKubeconfig("proxied", network.config)
	env.Flags = append(env.Flags, "--kubeconfig="+kubeconfig)
	return err
}

func serveChart(name string, files map[string]string) error {
	archive, err := chartserver.Pack(name, "1.0.0", files)
	if err == nil {
		repository.Add(name, "1.0.0", archive)
	}
	return err
}

// apply applies manifests as an administrator. It retries, since the API server or the webhook may be down.
func apply(ctx context.Context, namespace, manifests string) error {
	return framework.Poll(func() error { return framework.Cluster.Apply(ctx, namespace, manifests) })
}

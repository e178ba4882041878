package framework

import (
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// MainOnCluster is Main for a suite that installs the operator itself, on the cluster of a kubeconfig. Its tests have
// namespaces, objects, waits and kubectl, but nothing that needs the manager's process or the control plane's keys.
// A relative path starts at the root of the checkout.
func MainOnCluster(m *testing.M, kubeconfig string) {
	mainWith(m, func(dir string) (*Environment, error) { return attach(dir, kubeconfig) })
}

func attach(dir, kubeconfig string) (*Environment, error) {
	env := &Environment{
		ControlPlane: &controlplane.ControlPlane{},
		Kubeconfig:   filepath.Join(dir, "kubeconfig"),
		Binary:       filepath.Join(dir, "kubectl-template"),
	}
	var err error
	if env.Root, err = controlplane.Root(); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(kubeconfig) {
		kubeconfig = filepath.Join(env.Root, kubeconfig)
	}
	// With a copy, nothing that the tests run writes to the user's file, or follows a change of its context.
	config, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	if err := clientcmd.WriteToFile(*config, env.Kubeconfig); err != nil {
		return nil, err
	}
	if env.Admin, err = clientcmd.BuildConfigFromFlags("", env.Kubeconfig); err != nil {
		return nil, err
	}
	env.Admin.QPS = -1
	if env.Client, err = controlplane.NewClient(env.Admin); err != nil {
		return nil, err
	}
	return env, controlplane.Build(env.Binary)
}

package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/templateoperator/template-operator/tests/ports"
)

// The identity that config/rbac gives the operator.
const (
	OperatorNamespace = "template-operator-system"
	OperatorAccount   = "template-operator"
	OperatorUser      = "system:serviceaccount:" + OperatorNamespace + ":" + OperatorAccount
)

// Install applies the shipped CRDs and RBAC, and waits until the kinds are served. Start calls it.
func (cp *ControlPlane) Install(ctx context.Context) error {
	var paths []string
	for _, folder := range cp.crds {
		paths = append(paths, filepath.Join(cp.Root, "config", "crd", folder))
	}
	_, err := envtest.InstallCRDs(cp.Admin, envtest.CRDInstallOptions{
		Paths:              paths,
		ErrorIfPathMissing: true,
		MaxTime:            time.Minute,
		PollInterval:       pollInterval,
	})
	if err != nil {
		return fmt.Errorf("installing the CRDs: %w", err)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: OperatorNamespace}}
	if err := client.IgnoreAlreadyExists(cp.Client.Create(ctx, namespace)); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(cp.Root, "config", "rbac", "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if filepath.Base(file) == "kustomization.yaml" {
			continue
		}
		manifests, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := Apply(ctx, cp.Client, OperatorNamespace, string(manifests)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// StartManager runs `binary manager` as the operator's ServiceAccount, and returns once it is ready.
// The flags come last, so they override. Every run appends to the same log.
func (cp *ControlPlane) StartManager(ctx context.Context, binary string, flags ...string) (*Process, error) {
	config, err := cp.ServiceAccount(ctx, OperatorNamespace, OperatorAccount)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := cp.WriteKubeconfig("manager", config)
	if err != nil {
		return nil, err
	}
	free, err := ports.Claim(2)
	if err != nil {
		return nil, err
	}
	probes := "127.0.0.1:" + free[0]
	manager, err := startProcess(binary, cp.path("manager.log"), append([]string{
		"manager",
		"--kubeconfig", kubeconfig,
		"--namespace", OperatorNamespace,
		"--health-probe-bind-address", probes,
		"--metrics-bind-address", "0",
		"--webhook-url", "https://127.0.0.1:" + free[1],
	}, flags...))
	if err != nil {
		return nil, err
	}
	if err := manager.await(ctx, answers(http.DefaultClient, "http://"+probes+"/readyz")); err != nil {
		manager.Kill()
		return nil, err
	}
	return manager, nil
}

package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// The identity that config/rbac gives the operator.
const (
	OperatorNamespace = "template-operator-system"
	OperatorAccount   = "template-operator"
	OperatorUser      = "system:serviceaccount:" + OperatorNamespace + ":" + OperatorAccount
)

// Install applies the shipped CRDs and RBAC, and waits until the kinds are served. Start calls it.
func (cp *ControlPlane) Install(ctx context.Context) error {
	config := cmp.Or(cp.ConfigDir, filepath.Join(cp.Root, "config"))
	paths := []string{filepath.Join(config, "crd", "bases")}
	if cp.V1alpha1 {
		paths = append(paths, filepath.Join(config, "crd", "v1alpha1"))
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
	files, err := filepath.Glob(filepath.Join(config, "rbac", "*.yaml"))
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
	manager, err := startProcess(binary, cp.path(managerLog), append([]string{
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

const managerLog = "manager.log"

// ManagerLog returns the complete lines that all managers have logged so far.
func (cp *ControlPlane) ManagerLog() string {
	log, _ := os.ReadFile(cp.path(managerLog)) // There is no file until a manager has run.
	return string(log[:bytes.LastIndexByte(log, '\n')+1])
}

// ManagerDefects returns the first race report or recovered panic that any manager has logged, as an error.
// Neither ends a manager, and one that is killed has no exit status to tell of them.
func (cp *ControlPlane) ManagerDefects() error {
	log := cp.ManagerLog()
	for _, sign := range []string{"WARNING: DATA RACE", "Observed a panic"} {
		if _, report, found := strings.Cut(log, sign); found {
			return fmt.Errorf("the manager's log has this: %s%.8000s", sign, report)
		}
	}
	return nil
}

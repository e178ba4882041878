// Package v1alpha1 tests the v1alpha1 API on the real manager. It has a control plane of its own, since
// that API's CRDs capture `kubectl get template`. Package framework explains how a test is written.
package v1alpha1

import (
	"context"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// extraRights lets the operator render ClusterRoles and CRDs, which the shipped roles do not.
const extraRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cluster-scoped}
rules:
  - apiGroups: [rbac.authorization.k8s.io, apiextensions.k8s.io]
    resources: [clusterroles, customresourcedefinitions]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cluster-scoped}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-scoped}
subjects: [{kind: User, name: "` + controlplane.OperatorUser + `"}]`

func TestMain(m *testing.M) {
	framework.Main(m, framework.Config{
		V1alpha1: true,
		Setup: func(ctx context.Context, env *framework.Environment) error {
			return env.Apply(ctx, "default", extraRights)
		},
	})
}

package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// selected returns the sorted namespaces that the ClusterTemplateInstance selects.
func (s *v1alpha1Scenario) selected() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.tenants)), func(namespace string) bool {
		return !slices.Contains(s.instances[s.clusterInstance].tiers, s.tenants[namespace].tier)
	})
}

// deployments holds each instance under its kind, its name and each namespace that it deploys to.
func (s *v1alpha1Scenario) deployments() map[id]id {
	all := map[id]id{}
	for instance := range s.instances {
		namespaces := []string{instance.namespace}
		if instance == s.clusterInstance {
			namespaces = s.selected()
		}
		for _, namespace := range namespaces {
			all[id{instance.kind, namespace, instance.name}] = instance
		}
	}
	return all
}

// expected names each object's owner as deployments does.
func (s *v1alpha1Scenario) expected() map[id]expectation {
	all := map[id]expectation{}
	for owner, instance := range s.deployments() {
		m, namespace := s.instances[instance], owner.namespace
		objects := s.template.objects(namespace, m.name, m.colour)
		objects[id{"Secret", namespace, m.name + "-login"}] = map[string]string{"text": anyPassword}
		counts, content := s.template.editCounts(namespace, m.name, strconv.Itoa(m.edits), strconv.Itoa(s.tenants[namespace].edits))
		objects[counts] = content
		if s.template.mapped && namespace != s.template.home {
			objects[id{"ConfigMap", namespace, "source"}] = map[string]string{"text": s.source}
		}
		if instance == s.clusterInstance {
			shared, content := s.template.shared()
			objects[shared] = content
		}
		for at, content := range objects {
			all[at] = expectation{owner, content}
		}
	}
	return all
}

// awaitInvariants waits until every invariant holds.
func (s *v1alpha1Scenario) awaitInvariants(ctx context.Context) error {
	return framework.Poll(func() error {
		uids, err := s.checkInstances(ctx)
		if err != nil {
			return err
		}
		for _, at := range s.deleted {
			if err := gone(ctx, at); err != nil {
				return err
			}
		}
		if err := s.checkGeneratedValues(ctx); err != nil {
			return err
		}
		deployments := s.deployments()
		return s.checkObjects(ctx, s.expected(), func(u *unstructured.Unstructured, owner id) error {
			return checkController(u, uids[deployments[owner]])
		})
	})
}

// checkInstances returns the UIDs of the instances if each is deployed, or else gone.
func (s *v1alpha1Scenario) checkInstances(ctx context.Context) (map[id]types.UID, error) {
	uids := map[id]types.UID{}
	for _, at := range s.instanceIDs() {
		if _, wanted := s.instances[at]; !wanted {
			if err := gone(ctx, at); err != nil {
				return nil, err
			}
			continue
		}
		live := at.stub()
		if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return nil, err
		}
		if !s.isDeployed(at, live) {
			return nil, fmt.Errorf("%s, of generation %d, is not deployed as it should be; the selected namespaces are %v: %.3000s",
				at, live.GetGeneration(), s.selected(), object.Encode(live.Object["status"]))
		}
		uids[at] = live.GetUID()
	}
	return uids, nil
}

func (s *v1alpha1Scenario) isDeployed(at id, live *unstructured.Unstructured) bool {
	if at != s.clusterInstance {
		status, _, _ := unstructured.NestedString(live.Object, "status", "status")
		return status == "Deployed"
	}
	var instance v1alpha1.ClusterTemplateInstance
	if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &instance) != nil {
		return false
	}
	want := map[string]v1alpha1.NamespaceState{}
	for _, namespace := range s.selected() {
		want[namespace] = v1alpha1.NamespaceState{Status: "Deployed"}
	}
	status := instance.Status
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == instance.Generation &&
		maps.Equal(status.DeployedNamespaces, want) && int(status.NamespaceCount) == len(want)
}

// checkGeneratedValues looks for what the operator has left in its own namespace.
func (s *v1alpha1Scenario) checkGeneratedValues(ctx context.Context) error {
	secrets := &corev1.SecretList{}
	if err := framework.Cluster.Client.List(ctx, secrets, client.InNamespace(controlplane.OperatorNamespace)); err != nil {
		return err
	}
	deployments := s.deployments()
	for _, secret := range secrets.Items {
		// The annotation reads kind:namespace/name:engine.
		generatedFor := secret.Annotations[prefix+"generated-for"]
		fields := strings.FieldsFunc(generatedFor, func(r rune) bool { return r == ':' || r == '/' })
		if len(fields) != 4 {
			continue
		}
		owner := id{v1alpha1Kind + fields[0], fields[1], fields[2]}
		_, ours := s.tenants[owner.namespace]
		if _, alive := deployments[owner]; ours && !alive {
			return fmt.Errorf("the generated values of %s have leaked", generatedFor)
		}
	}
	return nil
}

func checkController(u *unstructured.Unstructured, owner types.UID) error {
	if controller := metav1.GetControllerOf(u); controller == nil || controller.UID != owner || len(u.GetOwnerReferences()) != 1 {
		return fmt.Errorf("it has the owner references %v", u.GetOwnerReferences())
	}
	if len(u.GetFinalizers()) > 0 {
		return fmt.Errorf("it has the finalizers %v", u.GetFinalizers())
	}
	if u.GetLabels()[v1alpha1Prefix+"instance-uid"] != string(owner) {
		return fmt.Errorf("it has the labels %v", u.GetLabels())
	}
	return nil
}

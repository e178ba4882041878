package faults

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func (s *scenario) expected() map[id]expectation {
	all := map[id]expectation{}
	for owner, m := range s.instances {
		for at, content := range s.templateOf(m).objects(owner.namespace, owner.name, cmp.Or(m.colour, s.source)) {
			all[at] = expectation{owner, content}
		}
	}
	return all
}

// awaitInvariants waits until every invariant holds.
func (s *scenario) awaitInvariants(ctx context.Context) error {
	if err := framework.Poll(func() error { return s.checkInvariants(ctx) }); err != nil {
		return err
	}
	// The manager has seen every pin, so only what the second version lacks now still counts.
	clear(s.repinned)
	clear(s.dropped)
	s.forgetRemovedObjects()
	return nil
}

func (s *scenario) checkInvariants(ctx context.Context) error {
	uids, err := s.checkInstances(ctx)
	if err == nil {
		err = s.checkTemplate(ctx)
	}
	if err == nil {
		err = s.checkState(ctx)
	}
	if err == nil {
		err = s.checkObjects(ctx, s.expected(), func(u *unstructured.Unstructured, owner id) error { return s.checkMarks(u, uids[owner]) })
	}
	return err
}

// checkInstances returns the UIDs of the instances if each is ready, on its latest inputs, or else gone.
func (s *scenario) checkInstances(ctx context.Context) (map[id]types.UID, error) {
	template := &v2alpha1.Template{}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.template.stub()), template); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	uids := map[id]types.UID{}
	for _, at := range s.instanceIDs {
		m, exists := s.instances[at]
		if !exists {
			if err := gone(ctx, at); err != nil {
				return nil, err
			}
			continue
		}
		live := &v2alpha1.TemplateInstance{}
		if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(at.stub()), live); err != nil {
			return nil, err
		}
		status, wanted, listed := live.Status, s.templateOf(m).objects(at.namespace, at.name, ""), 0
		for _, resource := range status.RenderedResources {
			if wanted[id{resource.Kind, resource.Namespace, resource.Name}] != nil {
				listed++
			}
		}
		if !meta.IsStatusConditionTrue(status.Conditions, "Ready") || !meta.IsStatusConditionTrue(status.Conditions, "Synced") ||
			status.ObservedGeneration != live.Generation || (m.pin == "" && status.ResolvedTemplateRef.Generation != template.Generation) ||
			status.Revision.Version != s.templateOf(m).version ||
			listed != len(wanted) || int(status.RenderedCount) != len(wanted) {
			return nil, fmt.Errorf("%s, of generation %d, has not applied generation %d of its Template: %s\nthe Template says: %s",
				at, live.Generation, template.Generation, object.Encode(status), object.Encode(template.Status))
		}
		uids[at] = live.UID
	}
	return uids, nil
}

func (s *scenario) checkTemplate(ctx context.Context) error {
	if s.evicted {
		if err := gone(ctx, id{kind: "Namespace", name: s.guest}); err != nil {
			return err
		}
	}
	if s.ended {
		return gone(ctx, s.template.id)
	}
	live := &v2alpha1.Template{}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.template.stub()), live); err != nil {
		return err
	}
	status, instances := live.Status, int32(len(s.instances))
	if status.Phase != "Valid" || status.ObservedGeneration != live.Generation || len(live.Finalizers) == 0 ||
		status.Instances == nil || status.Instances.Total != instances || status.Instances.Ready != instances {
		return fmt.Errorf("%s, of generation %d with %d instances, says: %s", s.template.id, live.Generation, instances, object.Encode(status))
	}
	return nil
}

// checkState looks for what the operator has left in its own namespace.
func (s *scenario) checkState(ctx context.Context) error {
	secrets := &corev1.SecretList{}
	if err := framework.Cluster.Client.List(ctx, secrets, client.InNamespace(controlplane.OperatorNamespace)); err != nil {
		return err
	}
	ours := slices.Collect(maps.Values(s.namespaces))
	for _, secret := range secrets.Items {
		namespace, name, _ := strings.Cut(secret.Annotations[prefix+"generated-for"], "/")
		if _, alive := s.instances[id{"TemplateInstance", namespace, name}]; !alive && slices.Contains(ours, namespace) {
			return fmt.Errorf("the generated values of %s/%s have leaked", namespace, name)
		}
		if s.ended && secret.Annotations[prefix+"revision-of"] == s.home+"/"+s.template.name {
			return fmt.Errorf("the revision %s has leaked", secret.Name)
		}
	}
	return nil
}

func (s *scenario) checkMarks(u *unstructured.Unstructured, owner types.UID) error {
	labels := u.GetLabels()
	switch {
	case !slices.Equal(u.GetFinalizers(), []string{prefix + "template-instance-resource"}):
		return fmt.Errorf("it has the finalizers %v", u.GetFinalizers())
	case labels[prefix+"instance-uid"] != string(owner) || (labels[prefix+"strict"] != "") != (s.template.mode == "strict"):
		return fmt.Errorf("it has the labels %v", labels)
	}
	return nil
}

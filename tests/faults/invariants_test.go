package faults

import (
	"cmp"
	"context"
	"errors"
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

type expectation struct {
	owner   id
	content map[string]string
}

func (s *scenario) expected() map[id]expectation {
	all := map[id]expectation{}
	for owner, m := range s.instances {
		for at, content := range s.template.objects(owner.namespace, owner.name, cmp.Or(m.colour, s.source)) {
			all[at] = expectation{owner, content}
		}
	}
	return all
}

// awaitInvariants waits until every invariant holds.
func (s *scenario) awaitInvariants(ctx context.Context) error {
	return framework.Poll(func() error {
		uids, err := s.checkInstances(ctx)
		if err == nil {
			err = s.checkTemplate(ctx)
		}
		if err == nil {
			err = s.checkState(ctx)
		}
		if err == nil {
			err = s.checkObjects(ctx, uids)
		}
		return err
	})
}

// checkInstances returns the UIDs of the instances if each is ready, on its latest inputs, or else gone.
func (s *scenario) checkInstances(ctx context.Context) (map[id]types.UID, error) {
	template := &v2alpha1.Template{}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.template.stub()), template); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	uids := map[id]types.UID{}
	for _, at := range s.instanceIDs() {
		if _, wanted := s.instances[at]; !wanted {
			if err := gone(ctx, at); err != nil {
				return nil, err
			}
			continue
		}
		live := &v2alpha1.TemplateInstance{}
		if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(at.stub()), live); err != nil {
			return nil, err
		}
		status, wanted, listed := live.Status, s.template.objects(at.namespace, at.name, ""), 0
		for _, resource := range status.RenderedResources {
			if wanted[id{resource.Kind, resource.Namespace, resource.Name}] != nil {
				listed++
			}
		}
		if !meta.IsStatusConditionTrue(status.Conditions, "Ready") || !meta.IsStatusConditionTrue(status.Conditions, "Synced") ||
			status.ObservedGeneration != live.Generation || status.ResolvedTemplateRef.Generation != template.Generation ||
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
	for _, secret := range secrets.Items {
		namespace, name, _ := strings.Cut(secret.Annotations[prefix+"generated-for"], "/")
		if _, alive := s.instances[id{"TemplateInstance", namespace, name}]; !alive && (namespace == s.home || namespace == s.guest) {
			return fmt.Errorf("the generated values of %s/%s have leaked", namespace, name)
		}
		if s.ended && secret.Annotations[prefix+"revision-of"] == s.home+"/"+s.template.name {
			return fmt.Errorf("the revision %s has leaked", secret.Name)
		}
	}
	return nil
}

func (s *scenario) liveObjects(ctx context.Context) (map[id]*unstructured.Unstructured, error) {
	found := map[id]*unstructured.Unstructured{}
	for kind, shape := range shapes {
		for _, namespace := range []string{s.home, s.guest} {
			list := &unstructured.UnstructuredList{Object: tree{"apiVersion": shape.apiVersion, "kind": kind + "List"}}
			if err := framework.Cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				found[id{kind, namespace, item.GetName()}] = &item
			}
		}
		delete(found, id{"ServiceAccount", s.home, "default"})
		delete(found, id{"ServiceAccount", s.guest, "default"})
	}
	delete(found, id{"ConfigMap", s.home, "source"})
	return found, nil
}

// checkObjects accounts for every object in the scenario's namespaces. If all is well, it remembers them.
func (s *scenario) checkObjects(ctx context.Context, owners map[id]types.UID) error {
	live, err := s.liveObjects(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for at, version := range s.bystanders {
		if u := live[at]; u == nil || u.GetResourceVersion() != version {
			errs = append(errs, fmt.Errorf("the bystander %s was touched: %v", at, u))
		}
		delete(live, at)
	}
	keptUIDs, passwords := map[id]types.UID{}, map[id]string{}
	for at, want := range s.expected() {
		u := live[at]
		delete(live, at)
		if u == nil {
			errs = append(errs, fmt.Errorf("%s is missing", at))
			continue
		}
		if got := contentOf(u)["text"]; want.content["text"] == anyPassword && len(got) == 20 {
			passwords[want.owner] = cmp.Or(s.passwords[want.owner], got)
			want.content["text"] = passwords[want.owner]
		}
		if err := s.checkObject(u, want, owners[want.owner]); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", at, err))
		}
		keptUIDs[at] = u.GetUID()
		if cmp.Or(s.keptUIDs[at], u.GetUID()) != u.GetUID() {
			errs = append(errs, fmt.Errorf("%s was deleted and made again for no reason", at))
		}
	}
	for at, u := range live {
		errs = append(errs, fmt.Errorf("%s has leaked: %s", at, object.Encode(u.Object)))
	}
	if len(errs) == 0 {
		s.keptUIDs, s.passwords = keptUIDs, passwords
	}
	return errors.Join(errs...)
}

func (s *scenario) checkObject(u *unstructured.Unstructured, want expectation, owner types.UID) error {
	labels := u.GetLabels()
	switch got := contentOf(u); {
	case u.GetDeletionTimestamp() != nil:
		return errors.New("it is still terminating")
	case !maps.Equal(got, want.content):
		return fmt.Errorf("it holds %v, not %v", got, want.content)
	case !slices.Equal(u.GetFinalizers(), []string{prefix + "template-instance-resource"}):
		return fmt.Errorf("it has the finalizers %v", u.GetFinalizers())
	case labels[prefix+"instance-uid"] != string(owner) || (labels[prefix+"strict"] != "") != (s.template.mode == "strict"):
		return fmt.Errorf("it has the labels %v", labels)
	}
	return nil
}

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
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

type expectation struct {
	owner   id
	content map[string]string
}

func (w *world) expected() map[id]expectation {
	all := map[id]expectation{}
	for owner, m := range w.members {
		for at, content := range w.template.objects(owner.namespace, owner.name, cmp.Or(m.colour, w.source)) {
			all[at] = expectation{owner, content}
		}
	}
	return all
}

// settle waits until every invariant holds.
func (w *world) settle(ctx context.Context) error {
	return eventually(func() error {
		uids, err := w.checkInstances(ctx)
		if err == nil {
			err = w.checkTemplate(ctx)
		}
		if err == nil {
			err = w.checkState(ctx)
		}
		if err == nil {
			err = w.checkObjects(ctx, uids)
		}
		return err
	})
}

// checkInstances returns the UIDs of the instances if each is ready, on its latest inputs, or else gone.
func (w *world) checkInstances(ctx context.Context) (map[id]types.UID, error) {
	template := &v2alpha1.Template{}
	if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(w.template.stub()), template); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	uids := map[id]types.UID{}
	for _, at := range w.places() {
		if _, wanted := w.members[at]; !wanted {
			if err := gone(ctx, at); err != nil {
				return nil, err
			}
			continue
		}
		live := &v2alpha1.TemplateInstance{}
		if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(at.stub()), live); err != nil {
			return nil, err
		}
		status, wanted, listed := live.Status, w.template.objects(at.namespace, at.name, ""), 0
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

func (w *world) checkTemplate(ctx context.Context) error {
	if w.evicted {
		if err := gone(ctx, id{kind: "Namespace", name: w.guest}); err != nil {
			return err
		}
	}
	if w.ended {
		return gone(ctx, w.template.id)
	}
	live := &v2alpha1.Template{}
	if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(w.template.stub()), live); err != nil {
		return err
	}
	status, members := live.Status, int32(len(w.members))
	if status.Phase != "Valid" || status.ObservedGeneration != live.Generation || len(live.Finalizers) == 0 ||
		status.Instances == nil || status.Instances.Total != members || status.Instances.Ready != members {
		return fmt.Errorf("%s, of generation %d with %d instances, says: %s", w.template.id, live.Generation, members, object.Encode(status))
	}
	return nil
}

// checkState looks for what the operator has left in its own namespace.
func (w *world) checkState(ctx context.Context) error {
	secrets := &corev1.SecretList{}
	if err := cluster.Client.List(ctx, secrets, client.InNamespace(controlplane.OperatorNamespace)); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		namespace, name, _ := strings.Cut(secret.Annotations[prefix+"generated-for"], "/")
		if _, alive := w.members[id{"TemplateInstance", namespace, name}]; !alive && (namespace == w.home || namespace == w.guest) {
			return fmt.Errorf("the generated values of %s/%s have leaked", namespace, name)
		}
		if w.ended && secret.Annotations[prefix+"revision-of"] == w.home+"/"+w.template.name {
			return fmt.Errorf("the revision %s has leaked", secret.Name)
		}
	}
	return nil
}

func (w *world) liveObjects(ctx context.Context) (map[id]*unstructured.Unstructured, error) {
	found := map[id]*unstructured.Unstructured{}
	for kind, s := range shapes {
		for _, namespace := range []string{w.home, w.guest} {
			list := &unstructured.UnstructuredList{Object: tree{"apiVersion": s.apiVersion, "kind": kind + "List"}}
			if err := cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				found[id{kind, namespace, item.GetName()}] = &item
			}
		}
		delete(found, id{"ServiceAccount", w.home, "default"})
		delete(found, id{"ServiceAccount", w.guest, "default"})
	}
	delete(found, id{"ConfigMap", w.home, "source"})
	return found, nil
}

// checkObjects accounts for every object in the world's namespaces. If all is well, it remembers them.
func (w *world) checkObjects(ctx context.Context, owners map[id]types.UID) error {
	live, err := w.liveObjects(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for at, version := range w.bystanders {
		if u := live[at]; u == nil || u.GetResourceVersion() != version {
			errs = append(errs, fmt.Errorf("the bystander %s was touched: %v", at, u))
		}
		delete(live, at)
	}
	lasting, passwords := map[id]types.UID{}, map[id]string{}
	for at, want := range w.expected() {
		u := live[at]
		if delete(live, at); u == nil {
			errs = append(errs, fmt.Errorf("%s is missing", at))
			continue
		}
		if got := contentOf(u)["text"]; want.content["text"] == anyPassword && len(got) == 20 {
			passwords[want.owner] = cmp.Or(w.passwords[want.owner], got)
			want.content["text"] = passwords[want.owner]
		}
		if err := w.checkObject(u, want, owners[want.owner]); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", at, err))
		}
		if lasting[at] = u.GetUID(); cmp.Or(w.lasting[at], u.GetUID()) != u.GetUID() {
			errs = append(errs, fmt.Errorf("%s was deleted and made again for no reason", at))
		}
	}
	for at, u := range live {
		errs = append(errs, fmt.Errorf("%s has leaked: %s", at, object.Encode(u.Object)))
	}
	if len(errs) == 0 {
		w.lasting, w.passwords = lasting, passwords
	}
	return errors.Join(errs...)
}

func (w *world) checkObject(u *unstructured.Unstructured, want expectation, owner types.UID) error {
	labels := u.GetLabels()
	switch got := contentOf(u); {
	case u.GetDeletionTimestamp() != nil:
		return errors.New("it is still terminating")
	case !maps.Equal(got, want.content):
		return fmt.Errorf("it holds %v, not %v", got, want.content)
	case !slices.Equal(u.GetFinalizers(), []string{prefix + "template-instance-resource"}):
		return fmt.Errorf("it has the finalizers %v", u.GetFinalizers())
	case labels[prefix+"instance-uid"] != string(owner) || (labels[prefix+"strict"] != "") != (w.template.mode == "strict"):
		return fmt.Errorf("it has the labels %v", labels)
	}
	return nil
}

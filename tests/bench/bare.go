package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

var instances = v2alpha1.GroupVersion.WithResource("templateinstances")

// replay sends the operator's requests for a fleet, under its account, while no operator runs. What is
// left is the control plane's own share of the time.
type replay struct {
	*fleet
	operator client.Client
	objects  dynamic.Interface
	// sample and event are what the operator wrote for one instance.
	sample v2alpha1.TemplateInstance
	event  eventsv1.Event
	owners []inventory.Owner
}

func bare(ctx context.Context, r *rig) (err error) {
	p := &replay{fleet: &fleet{rig: r, members: plainInstances{}}, owners: make([]inventory.Owner, r.instances)}
	if p.spec, err = goTemplate(ctx); err != nil {
		return err
	}
	return inOrder(ctx, p.prepare, p.timeFloor, p.takeSample, p.takeOver,
		p.forAll("Create", p.admit, p.establish), p.expect("hello", r.instances),
		p.forAll("Change", p.update), p.expect("changed", r.instances),
		p.forAll("Delete", p.dismiss, p.dismantle), p.expect("changed", 0))
}

func (p *replay) takeSample(ctx context.Context) error {
	if err := errors.Join(p.deploy(ctx, p.tenant(0), "app"), p.awaitQuiet(ctx)); err != nil {
		return err
	}
	events := &eventsv1.EventList{}
	key := types.NamespacedName{Namespace: p.tenant(0), Name: "app"}
	if err := errors.Join(p.Client.Get(ctx, key, &p.sample), p.Client.List(ctx, events, client.InNamespace(key.Namespace))); err != nil {
		return err
	}
	if len(events.Items) == 0 {
		return errors.New("the sample instance has no Event")
	}
	p.event = events.Items[0]
	if err := p.Client.Delete(ctx, p.sample.DeepCopy()); err != nil {
		return err
	}
	return p.awaitNone(ctx, "app")
}

// takeOver puts the clients in the operator's place, with its account and its watches.
func (p *replay) takeOver(ctx context.Context) error {
	config, err := p.ServiceAccount(ctx, controlplane.OperatorNamespace, controlplane.OperatorAccount)
	if err = errors.Join(err, p.manager.Stop(), p.Client.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{})); err != nil {
		return err
	}
	if p.operator, err = controlplane.NewClient(config); err != nil {
		return err
	}
	p.objects = dynamic.NewForConfigOrDie(config)
	server := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient()
	for _, resource := range append(slices.Clone(workloadResources), instances) {
		request := server.Get().AbsPath(groupPath(resource), resource.Resource).Param("watch", "true")
		if resource != instances {
			request.Param("labelSelector", inventory.LabelUID)
		}
		stream, err := request.Stream(ctx)
		if err != nil {
			return err
		}
		go func() {
			defer stream.Close()
			_, _ = io.Copy(io.Discard, stream)
		}()
	}
	// The API server calls a deleted webhook until its own watch has caught up.
	return pause(ctx, quietFor)
}

func groupPath(resource schema.GroupVersionResource) string {
	if resource.Group == "" {
		return "api/" + resource.Version
	}
	return "apis/" + resource.GroupVersion().String()
}

// forAll measures steps, each of which is taken for every instance before the next.
func (p *replay) forAll(name string, steps ...func(ctx context.Context, i int) error) func(context.Context) error {
	return func(ctx context.Context) error {
		earlier, auditErr := p.Audit.Requests()
		before, cpuErr := p.ServersCPU()
		if err := errors.Join(auditErr, cpuErr); err != nil {
			return err
		}
		started := time.Now()
		for _, step := range steps {
			if err := each(ctx, p.instances, func(i int) error { return step(ctx, i) }); err != nil {
				return err
			}
		}
		c := cost{elapsed: time.Since(started)}
		after, cpuErr := p.ServersCPU()
		c.serversCPU = after - before
		c.requests, c.writes, auditErr = p.countRequests(len(earlier))
		p.report(name, c)
		return errors.Join(auditErr, cpuErr)
	}
}

func (p *replay) admit(ctx context.Context, i int) error {
	instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: p.tenant(i), Name: member(i)}, Spec: p.sample.Spec}
	err := p.Client.Create(ctx, instance)
	p.owners[i] = inventory.Owner{Namespace: instance.Namespace, Name: instance.Name, UID: instance.UID}
	return err
}

func (p *replay) establish(ctx context.Context, i int) error {
	marks := object.Encode(metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{Annotations: p.sample.Annotations, Finalizers: p.sample.Finalizers},
	})
	errs := []error{
		p.operator.Patch(ctx, p.instanceMetadata(i), client.RawPatch(types.MergePatchType, marks)),
		p.writeStatus(ctx, i, &v2alpha1.TemplateInstanceStatus{TrackedGVKs: p.sample.Status.TrackedGVKs}),
	}
	for _, resource := range workloadResources {
		errs = append(errs, p.applyOne(ctx, resource, i, "hello"))
	}
	return errors.Join(append(errs, p.conclude(ctx, i, 1))...)
}

func (p *replay) update(ctx context.Context, i int) error {
	return errors.Join(p.applyOne(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"), i, "changed"), p.conclude(ctx, i, 2))
}

func (p *replay) dismantle(ctx context.Context, i int) error {
	removeFinalizers := []byte(`{"metadata":{"finalizers":null}}`)
	var errs []error
	for _, resource := range workloadResources {
		objects := p.objects.Resource(resource).Namespace(p.tenant(i))
		_, err := objects.Patch(ctx, member(i), types.MergePatchType, removeFinalizers, metav1.PatchOptions{})
		errs = append(errs, err, objects.Delete(ctx, member(i), metav1.DeleteOptions{}))
	}
	return errors.Join(append(errs, p.operator.Patch(ctx, p.instanceMetadata(i), client.RawPatch(types.MergePatchType, removeFinalizers)))...)
}

func (p *replay) applyOne(ctx context.Context, resource schema.GroupVersionResource, i int, greeting string) error {
	body := &unstructured.Unstructured{}
	document := strings.Split(fill(member(i), greeting), "---\n")[slices.Index(workloadResources, resource)]
	if err := yaml.Unmarshal([]byte(document), body); err != nil {
		return err
	}
	body.SetNamespace(p.tenant(i))
	p.owners[i].Mark(body)
	_, err := p.objects.Resource(resource).Namespace(p.tenant(i)).
		Apply(ctx, member(i), body, metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true})
	return err
}

// conclude writes the status and the Event that end a reconcile.
func (p *replay) conclude(ctx context.Context, i int, generation int64) error {
	status := p.sample.Status.DeepCopy()
	status.ResolvedTemplateRef.Generation = generation
	for r := range status.RenderedResources {
		status.RenderedResources[r].Namespace, status.RenderedResources[r].Name = p.tenant(i), member(i)
	}
	event := p.event.DeepCopy()
	event.ObjectMeta = metav1.ObjectMeta{Namespace: p.tenant(i), Name: fmt.Sprintf("%s.%d", member(i), generation)}
	event.Regarding.Namespace, event.Regarding.Name, event.Regarding.UID = p.tenant(i), member(i), p.owners[i].UID
	return errors.Join(p.writeStatus(ctx, i, status), p.operator.Create(ctx, event))
}

func (p *replay) writeStatus(ctx context.Context, i int, next *v2alpha1.TemplateInstanceStatus) error {
	return p.operator.Status().Patch(ctx, p.instanceMetadata(i), status.Patch(p.owners[i].UID, object.Encode(next)))
}

func (p *replay) instanceMetadata(i int) *metav1.PartialObjectMetadata {
	part := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.tenant(i), Name: member(i)}}
	part.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	return part
}

package framework

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Template is a Template of v2alpha1.
type Template struct{ Object }

// Instance is a TemplateInstance of v2alpha1.
type Instance struct{ Object }

// Publish creates or replaces the Template "app". spec is YAML, less the gotemplate, which is body.
func (ns *Namespace) Publish(spec, body string) Template {
	ns.T.Helper()
	return ns.PublishAs("app", spec, body)
}

// PublishAs is Publish for a Template of another name.
func (ns *Namespace) PublishAs(name, spec, body string) Template {
	ns.T.Helper()
	quoted, err := json.Marshal(body)
	require.NoError(ns.T, err)
	ns.Apply(Manifest("Template", "name: "+name, "spec:\n"+Indent(spec+"\ngotemplate: "+string(quoted))))
	return Template{ns.Object("Template", name)}
}

// Instantiate creates or replaces an instance of the Template "app" of the test's first namespace.
// spec is YAML, less the templateRef.
func (ns *Namespace) Instantiate(name, spec string) Instance {
	ns.T.Helper()
	ref := "templateRef: {name: app}\n"
	if ns.Name != ns.Home {
		ref = "templateRef: {name: app, namespace: $NS}\n"
	}
	ns.Apply(Manifest("TemplateInstance", "name: "+name, "spec:\n"+Indent(ref+spec)))
	return ns.Instance(name)
}

// Template names a Template in this namespace.
func (ns *Namespace) Template(name string) Template {
	return Template{ns.Object("Template", name)}
}

// Instance names a TemplateInstance in this namespace.
func (ns *Namespace) Instance(name string) Instance {
	return Instance{ns.Object("TemplateInstance", name)}
}

// Deploy publishes a Template, and waits until its instance "app" is ready.
func (ns *Namespace) Deploy(spec, body string) Instance {
	ns.T.Helper()
	ns.Publish(spec, body)
	app := ns.Instantiate("app", "")
	app.Ready()
	return app
}

// Ref returns "namespace/name".
func (i Instance) Ref() string {
	return i.NS.Name + "/" + i.Name
}

// Reaches waits until the Template's current generation has a condition, written as in
// "Valid=False/SpecInvalid", whose message holds each fragment.
func (tpl Template) Reaches(want string, fragments ...string) v2alpha1.TemplateStatus {
	tpl.NS.T.Helper()
	var live v2alpha1.Template
	Eventually(tpl.NS.T, func() error {
		live = v2alpha1.Template{}
		if err := tpl.Read(&live); err != nil {
			return err
		}
		// The other conditions do not wait for a slow dry run.
		if live.DeletionTimestamp == nil && live.Status.ObservedGeneration != live.Generation {
			return tpl.explain(fmt.Errorf("generation %d is not validated yet", live.Generation))
		}
		return tpl.explain(tpl.match(live.Status.Conditions, live.Generation, want, fragments))
	})
	assert.Equal(tpl.NS.T, meta.IsStatusConditionTrue(live.Status.Conditions, "Valid"), live.Status.Phase == "Valid",
		"the phase, %q, follows the condition Valid", live.Status.Phase)
	return live.Status
}

// Reaches waits until the instance's current generation has a condition, written as in
// "Applied=False/ApplyFailed", whose message holds each fragment. It checks the status as a whole.
func (i Instance) Reaches(want string, fragments ...string) v2alpha1.TemplateInstanceStatus {
	i.NS.T.Helper()
	return i.AwaitStatus(func(live *v2alpha1.TemplateInstance) error {
		return i.match(live.Status.Conditions, live.Generation, want, fragments)
	})
}

// Ready waits until the instance has applied the Template as it now stands, or the earlier version that it is pinned to.
func (i Instance) Ready() v2alpha1.TemplateInstanceStatus {
	i.NS.T.Helper()
	return i.AwaitStatus(func(live *v2alpha1.TemplateInstance) error {
		if err := i.match(live.Status.Conditions, live.Generation, "Ready=True/Reconciled", nil); err != nil {
			return err
		}
		var source v2alpha1.Template
		if err := Cluster.Client.Get(i.NS.T.Context(), live.TemplateKey(), &source); err != nil {
			return err
		}
		// A turn in a rollout is stored before it is applied, and names the Template until then.
		pin, on := live.Spec.TemplateRef.Pin(&source), live.Status.Revision
		if pin != "" && pin != source.Spec.Version && on != nil && on.Version == pin && on.Template == "" {
			return nil
		}
		if ref := live.Status.ResolvedTemplateRef; ref == nil || ref.Generation != source.Generation {
			return fmt.Errorf("generation %d of the Template is not applied", source.Generation)
		}
		return nil
	})
}

// AwaitStatus waits until check accepts the instance, and then checks the status as a whole.
func (i Instance) AwaitStatus(check func(*v2alpha1.TemplateInstance) error) v2alpha1.TemplateInstanceStatus {
	i.NS.T.Helper()
	var live v2alpha1.TemplateInstance
	Eventually(i.NS.T, func() error {
		live = v2alpha1.TemplateInstance{}
		if err := i.Read(&live); err != nil {
			return err
		}
		return i.explain(check(&live))
	})
	if live.DeletionTimestamp == nil {
		checkConditions(i.NS.T, &live)
	}
	checkInventory(i.NS.T, live.Status)
	return live.Status
}

func (o Object) match(conditions []metav1.Condition, generation int64, want string, fragments []string) error {
	conditionType, _, _ := strings.Cut(want, "=")
	got := meta.FindStatusCondition(conditions, conditionType)
	if got == nil || got.ObservedGeneration != generation || summary(*got) != want {
		return errors.New("no current condition " + want)
	}
	for _, fragment := range fragments {
		fragment = o.NS.Expand(fragment)
		if !strings.Contains(got.Message, fragment) {
			return fmt.Errorf("the message of %s lacks %q", want, fragment)
		}
	}
	return nil
}

// explain adds the object's status to an error. It is read only if the error is ever printed.
func (o Object) explain(err error) error {
	if err == nil {
		return nil
	}
	return statusError{o, err}
}

type statusError struct {
	object Object
	cause  error
}

func (e statusError) Error() string {
	live, _ := e.object.TryGet() // An object that has vanished is described as empty.
	return fmt.Sprintf("%s: %v\n%s", e.object, e.cause, describe(live))
}

func summary(condition metav1.Condition) string {
	return fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason)
}

// Summaries describes each condition, as in "Ready=True/Reconciled".
func Summaries(conditions []metav1.Condition) []string {
	var all []string
	for _, condition := range conditions {
		all = append(all, summary(condition))
	}
	return all
}

// Message returns the message of a condition, or "" if there is no such condition.
func Message(conditions []metav1.Condition, conditionType string) string {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil {
		return condition.Message
	}
	return ""
}

// checkConditions asserts what is true of every instance's conditions and phase.
func checkConditions(t *testing.T, live *v2alpha1.TemplateInstance) {
	t.Helper()
	status := live.Status
	assert.Equal(t, live.Generation, status.ObservedGeneration, "observedGeneration")
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	require.NotNil(t, ready, "every status has Ready: %v", Summaries(status.Conditions))

	var failure *metav1.Condition
	for _, step := range []string{"TemplateResolved", "TargetNamespaceAllowed", "ParametersValid", "Rendered", "Applied"} {
		condition := meta.FindStatusCondition(status.Conditions, step)
		require.NotNil(t, condition, "every status has %s: %v", step, Summaries(status.Conditions))
		switch {
		case failure != nil:
			assert.Equal(t, metav1.ConditionUnknown, condition.Status, "%s follows a failed step", step)
		case condition.Status == metav1.ConditionFalse:
			failure = condition
		case condition.Status == metav1.ConditionUnknown:
			assert.NotEqual(t, metav1.ConditionTrue, ready.Status, "Ready, although %s is unknown", step)
		}
	}
	assert.Equal(t, failure != nil, status.Phase == "Failed", "phase %q with %v", status.Phase, Summaries(status.Conditions))
	if failure != nil {
		assert.Equal(t, "Ready=False/"+failure.Reason, summary(*ready), "Ready carries the first failure's reason")
		assert.NotEmpty(t, failure.Message, "a failure has a message")
		assert.Contains(t, ready.Message, failure.Message, "Ready carries the first failure's message")
	} else if ready.Status == metav1.ConditionTrue {
		assert.EqualValues(t, "Ready", status.Phase)
	}
}

// checkInventory asserts what is true of every instance's list of objects.
func checkInventory(t *testing.T, status v2alpha1.TemplateInstanceStatus) {
	t.Helper()
	assert.Len(t, status.RenderedResources, min(int(status.RenderedCount), 500), "renderedResources against renderedCount")
	failures := len(FailedResources(status))
	for position, resource := range status.RenderedResources {
		if resource.Status == "Failed" {
			assert.Less(t, position, failures, "failures come first")
			continue
		}
		gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
		assert.Contains(t, status.TrackedGVKs, gvk.Group+"/"+gvk.Version+"/"+gvk.Kind)
	}
}

// ListedResources returns the sorted Kind/name of each entry in renderedResources.
func ListedResources(status v2alpha1.TemplateInstanceStatus) []string {
	var names []string
	for _, resource := range status.RenderedResources {
		names = append(names, resource.Kind+"/"+resource.Name)
	}
	slices.Sort(names)
	return names
}

// FailedResources is ListedResources for the entries that failed.
func FailedResources(status v2alpha1.TemplateInstanceStatus) []string {
	status.RenderedResources = slices.DeleteFunc(slices.Clone(status.RenderedResources),
		func(resource v2alpha1.ResourceReference) bool { return resource.Status != "Failed" })
	return ListedResources(status)
}

// Events returns the sorted type and reason, as in "Normal/Applied", of each Event on the object,
// once for each time that it occurred.
func (o Object) Events() []string {
	o.NS.T.Helper()
	var list eventsv1.EventList
	require.NoError(o.NS.T, Cluster.Client.List(o.NS.T.Context(), &list, client.InNamespace(o.NS.Name),
		client.MatchingFields{"regarding.kind": o.Kind, "regarding.name": o.Name}))
	var events []string
	for _, event := range list.Items {
		count := 1
		if event.Series != nil {
			count = int(event.Series.Count)
		}
		events = append(events, slices.Repeat([]string{event.Type + "/" + event.Reason}, count)...)
	}
	slices.Sort(events)
	return events
}

// AwaitEvent waits until the object has had this Event, among any others.
func (o Object) AwaitEvent(want string) {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		if got := o.Events(); !slices.Contains(got, want) {
			return fmt.Errorf("%s has the Events %v, and no %s", o, got, want)
		}
		return nil
	})
}

// AwaitEvents waits until the object has had exactly these Events, in any order.
func (o Object) AwaitEvents(want ...string) {
	o.NS.T.Helper()
	slices.Sort(want)
	Eventually(o.NS.T, func() error {
		if got := o.Events(); !slices.Equal(got, want) {
			return fmt.Errorf("%s has the Events %v, not %v", o, got, want)
		}
		return nil
	})
}

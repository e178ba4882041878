package e2e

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

type template struct{ object }

type instance struct{ object }

// publish creates or replaces the Template "app". spec is YAML, less the gotemplate, which is body.
func (ns *namespace) publish(spec, body string) template {
	ns.t.Helper()
	return ns.publishAs("app", spec, body)
}

// publishAs is publish for a Template of another name.
func (ns *namespace) publishAs(name, spec, body string) template {
	ns.t.Helper()
	quoted, err := json.Marshal(body)
	require.NoError(ns.t, err)
	ns.apply(manifest("Template", "name: "+name, "spec:\n"+indent(spec+"\ngotemplate: "+string(quoted))))
	return template{ns.object("Template", name)}
}

// instantiate creates or replaces an instance of the Template "app" of the test's first namespace.
// spec is YAML, less the templateRef.
func (ns *namespace) instantiate(name, spec string) instance {
	ns.t.Helper()
	ref := "templateRef: {name: app}\n"
	if ns.name != ns.home {
		ref = "templateRef: {name: app, namespace: $NS}\n"
	}
	ns.apply(manifest("TemplateInstance", "name: "+name, "spec:\n"+indent(ref+spec)))
	return ns.instance(name)
}

func (ns *namespace) instance(name string) instance {
	return instance{ns.object("TemplateInstance", name)}
}

// deploy publishes a Template, and waits until its instance "app" is ready.
func (ns *namespace) deploy(spec, body string) instance {
	ns.t.Helper()
	ns.publish(spec, body)
	app := ns.instantiate("app", "")
	app.ready()
	return app
}

func (i instance) ref() string {
	return i.ns.name + "/" + i.name
}

// reaches waits until the Template's current generation has a condition, written as in
// "Valid=False/SpecInvalid", whose message holds each fragment.
func (tpl template) reaches(want string, fragments ...string) v2alpha1.TemplateStatus {
	tpl.ns.t.Helper()
	var live v2alpha1.Template
	eventually(tpl.ns.t, func() error {
		live = v2alpha1.Template{}
		if err := tpl.read(&live); err != nil {
			return err
		}
		return tpl.explain(tpl.match(live.Status.Conditions, live.Generation, want, fragments))
	})
	if live.DeletionTimestamp == nil {
		assert.Equal(tpl.ns.t, live.Generation, live.Status.ObservedGeneration, "observedGeneration")
	}
	assert.Equal(tpl.ns.t, meta.IsStatusConditionTrue(live.Status.Conditions, "Valid"), live.Status.Phase == "Valid",
		"the phase, %q, follows the condition Valid", live.Status.Phase)
	return live.Status
}

// reaches waits until the instance's current generation has a condition, written as in
// "Applied=False/ApplyFailed", whose message holds each fragment. It checks the status as a whole.
func (i instance) reaches(want string, fragments ...string) v2alpha1.TemplateInstanceStatus {
	i.ns.t.Helper()
	return i.awaitStatus(func(live *v2alpha1.TemplateInstance) error {
		return i.match(live.Status.Conditions, live.Generation, want, fragments)
	})
}

// ready waits until the instance has applied the Template as it now stands.
func (i instance) ready() v2alpha1.TemplateInstanceStatus {
	i.ns.t.Helper()
	return i.awaitStatus(func(live *v2alpha1.TemplateInstance) error {
		if err := i.match(live.Status.Conditions, live.Generation, "Ready=True/Reconciled", nil); err != nil {
			return err
		}
		var source v2alpha1.Template
		if err := cluster.Client.Get(i.ns.t.Context(), live.TemplateKey(), &source); err != nil {
			return err
		}
		if ref := live.Status.ResolvedTemplateRef; ref == nil || ref.Generation != source.Generation {
			return fmt.Errorf("generation %d of the Template is not applied", source.Generation)
		}
		return nil
	})
}

func (i instance) awaitStatus(check func(*v2alpha1.TemplateInstance) error) v2alpha1.TemplateInstanceStatus {
	i.ns.t.Helper()
	var live v2alpha1.TemplateInstance
	eventually(i.ns.t, func() error {
		live = v2alpha1.TemplateInstance{}
		if err := i.read(&live); err != nil {
			return err
		}
		return i.explain(check(&live))
	})
	if live.DeletionTimestamp == nil {
		checkConditions(i.ns.t, &live)
	}
	checkInventory(i.ns.t, live.Status)
	return live.Status
}

func (o object) match(conditions []metav1.Condition, generation int64, want string, fragments []string) error {
	conditionType, _, _ := strings.Cut(want, "=")
	got := meta.FindStatusCondition(conditions, conditionType)
	if got == nil || got.ObservedGeneration != generation || summary(*got) != want {
		return errors.New("no current condition " + want)
	}
	for _, fragment := range fragments {
		if fragment = o.ns.expand(fragment); !strings.Contains(got.Message, fragment) {
			return fmt.Errorf("the message of %s lacks %q", want, fragment)
		}
	}
	return nil
}

// explain adds the object's status to an error. It is read only if the error is ever printed.
func (o object) explain(err error) error {
	if err == nil {
		return nil
	}
	return statusError{o, err}
}

type statusError struct {
	object object
	cause  error
}

func (e statusError) Error() string {
	live, _ := e.object.tryGet() // An object that has vanished is described as empty.
	return fmt.Sprintf("%s: %v\n%s", e.object, e.cause, describe(live))
}

func summary(condition metav1.Condition) string {
	return fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason)
}

func summaries(conditions []metav1.Condition) []string {
	var all []string
	for _, condition := range conditions {
		all = append(all, summary(condition))
	}
	return all
}

func message(conditions []metav1.Condition, conditionType string) string {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil {
		return condition.Message
	}
	return ""
}

// checkConditions holds what is true of every instance's conditions and phase.
func checkConditions(t *testing.T, live *v2alpha1.TemplateInstance) {
	t.Helper()
	status := live.Status
	assert.Equal(t, live.Generation, status.ObservedGeneration, "observedGeneration")
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	require.NotNil(t, ready, "every status has Ready: %v", summaries(status.Conditions))

	var failure *metav1.Condition
	for _, step := range []string{"TemplateResolved", "TargetNamespaceAllowed", "ParametersValid", "Rendered", "Applied"} {
		condition := meta.FindStatusCondition(status.Conditions, step)
		require.NotNil(t, condition, "every status has %s: %v", step, summaries(status.Conditions))
		switch {
		case failure != nil:
			assert.Equal(t, metav1.ConditionUnknown, condition.Status, "%s follows a failed step", step)
		case condition.Status == metav1.ConditionFalse:
			failure = condition
		case condition.Status == metav1.ConditionUnknown:
			assert.NotEqual(t, metav1.ConditionTrue, ready.Status, "Ready, although %s is unknown", step)
		}
	}
	assert.Equal(t, failure != nil, status.Phase == "Failed", "phase %q with %v", status.Phase, summaries(status.Conditions))
	if failure != nil {
		assert.Equal(t, "Ready=False/"+failure.Reason, summary(*ready), "Ready carries the first failure's reason")
		assert.NotEmpty(t, failure.Message, "a failure has a message")
		assert.Contains(t, ready.Message, failure.Message, "Ready carries the first failure's message")
	} else if ready.Status == metav1.ConditionTrue {
		assert.EqualValues(t, "Ready", status.Phase)
	}
}

// checkInventory holds what is true of every instance's list of objects.
func checkInventory(t *testing.T, status v2alpha1.TemplateInstanceStatus) {
	t.Helper()
	assert.Len(t, status.RenderedResources, min(int(status.RenderedCount), 500), "renderedResources against renderedCount")
	failures := len(failedResources(status))
	for position, resource := range status.RenderedResources {
		if resource.Status == "Failed" {
			assert.Less(t, position, failures, "failures come first")
			continue
		}
		gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
		assert.Contains(t, status.TrackedGVKs, gvk.Group+"/"+gvk.Version+"/"+gvk.Kind)
	}
}

// listedResources returns the sorted Kind/name of each entry in renderedResources.
func listedResources(status v2alpha1.TemplateInstanceStatus) []string {
	var names []string
	for _, resource := range status.RenderedResources {
		names = append(names, resource.Kind+"/"+resource.Name)
	}
	slices.Sort(names)
	return names
}

func failedResources(status v2alpha1.TemplateInstanceStatus) []string {
	status.RenderedResources = slices.DeleteFunc(slices.Clone(status.RenderedResources),
		func(resource v2alpha1.ResourceReference) bool { return resource.Status != "Failed" })
	return listedResources(status)
}

// events returns the sorted type and reason, as in "Normal/Applied", of each Event on the instance,
// once for each time that it occurred.
func (i instance) events() []string {
	i.ns.t.Helper()
	var list eventsv1.EventList
	require.NoError(i.ns.t, cluster.Client.List(i.ns.t.Context(), &list, client.InNamespace(i.ns.name),
		client.MatchingFields{"regarding.kind": i.kind, "regarding.name": i.name}))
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

// awaitEvents waits until the instance has had exactly these Events, in any order.
func (i instance) awaitEvents(want ...string) {
	i.ns.t.Helper()
	slices.Sort(want)
	eventually(i.ns.t, func() error {
		if got := i.events(); !slices.Equal(got, want) {
			return fmt.Errorf("%s has the Events %v, not %v", i, got, want)
		}
		return nil
	})
}

package cases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/fixed"
	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// liveObjects returns the objects as a cluster would have them: as they are applied, with the case's live entries
// merged in.
func (o *outcome) liveObjects() ([]*object.Live, error) {
	var objects []*unstructured.Unstructured
	for _, out := range o.outputs {
		for _, applied := range out.Applied {
			u := applied.DeepCopy()
			u.SetCreationTimestamp(metav1.NewTime(fixed.Time))
			// The server ignores a rendered status.
			delete(u.Object, "status")
			objects = append(objects, u)
		}
	}
	var errs []error
	for i, patch := range o.Live {
		errs = append(errs, o.mergeLive(entry("live", i), patch, objects))
	}
	live := make([]*object.Live, len(objects))
	for i, u := range objects {
		if u.GetGeneration() == 0 {
			observed, _, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
			u.SetGeneration(observed)
		}
		live[i] = object.Snapshot(u)
	}
	slices.SortFunc(live, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return live, errors.Join(errs...)
}

func (o *outcome) mergeLive(path string, patch partial, objects []*unstructured.Unstructured) error {
	named := patch.identity().pick(objects)
	if len(named) == 0 {
		return o.matchesNothing(path, patch.identity(), objects)
	}
	var errs []error
	for _, fault := range o.shapeAs(named[0], patch) {
		errs = append(errs, o.faultf(path+"."+fault.Path, "%s", fault.Problem))
	}
	for _, u := range named {
		merged, err := jsonpatch.MergePatch(object.Encode(u.Object), object.Encode(patch))
		if err == nil {
			u.Object = nil
			err = json.Unmarshal(merged, &u.Object)
		}
		if err != nil {
			return o.faultf(path, "%v", err)
		}
	}
	return errors.Join(errs...)
}

// checkStatus works out the status that the manager would give the instance once every object is applied.
func (o *outcome) checkStatus() error {
	live, err := o.liveObjects()
	switch {
	case err != nil || !o.Expect.needStatus():
		return err
	case o.outputs[0].Request == nil:
		return o.faultf("expect", "a v1alpha1 instance has no health, outputs or fields; remove those expectations")
	case len(o.outputs) > 1:
		return o.faultf("expect", "health, outputs and fields are those of one instance, and the set has %d; choose one with namespace", len(o.outputs))
	}
	request := o.outputs[0].Request
	scope := outputs.Scope{
		Instance: request.Instance, Status: readyStatus(request, live), Parameters: outputs.Resolved(request.Parameters), Objects: live,
		Namespace: func() *reads.Namespace { return reads.Whole(request.Namespace) }, Plural: o.outputs[0].Plural,
	}
	summary := new(health.Cache).Assess(health.Objects{Live: live, Rules: request.Checked.Health, IsPublished: o.renderer.Publishes})
	status.Conditions{List: &scope.Status.Conditions}.Set(v2alpha1.ConditionHealthy, summary.Status, summary.Reason, summary.Message)
	// Fields may read the outputs, so those come first.
	return errors.Join(o.checkHealth(summary), o.checkOutputs(request.Template, scope), o.checkFields(request.Template, scope))
}

func readyStatus(request *v2spec.Request, live []*object.Live) *v2alpha1.TemplateInstanceStatus {
	ready := &v2alpha1.TemplateInstanceStatus{
		Phase: v2alpha1.InstancePhaseReady, ObservedGeneration: request.Instance.Generation, ResolvedParameters: request.Parameters.Status,
		ResolvedTemplateRef: &v2alpha1.ResolvedTemplateRef{Name: request.Template.Name, Namespace: request.Template.Namespace, Generation: request.Template.Generation},
	}
	state := engine.State{ObjectCount: len(live)}
	for _, l := range live {
		state.Objects = append(state.Objects, engine.Reference{ID: l.ID, APIVersion: l.APIVersion, Generation: l.Generation})
	}
	v2spec.SetState(ready, state)
	conditions := status.Conditions{List: &ready.Conditions}
	conditions.Set(v2alpha1.ConditionParametersValid, metav1.ConditionTrue, v2alpha1.ReasonAllParametersResolved, "")
	conditions.Set(v2alpha1.ConditionRendered, metav1.ConditionTrue, v2alpha1.ReasonSuccess, "")
	conditions.Set(v2alpha1.ConditionApplied, metav1.ConditionTrue, v2alpha1.ReasonSuccess, "")
	conditions.Set(v2alpha1.ConditionReady, metav1.ConditionTrue, v2alpha1.ReasonReconciled, "")
	return ready
}

func (o *outcome) checkHealth(summary health.Summary) error {
	if expected := o.Expect.Health; cmp.Or(expected, summary.Reason) != summary.Reason {
		return o.faultf("expect.health", "expected %s, got %s: %s", expected, summary.Reason, summary.Message)
	}
	if expected := strings.TrimSpace(o.Expect.HealthMessage); !strings.Contains(summary.Message, expected) {
		return o.faultf("expect.healthMessage", "expected a message with %q, got %q", expected, summary.Message)
	}
	return nil
}

func (o *outcome) checkOutputs(template *v2alpha1.Template, scope outputs.Scope) error {
	problems := outputs.Publish(&template.Spec, scope)
	var declared []string
	for _, output := range template.Spec.Outputs {
		for _, field := range output.Fields {
			declared = append(declared, field.Name)
		}
	}
	return o.checkPublished("outputs", o.Expect.Outputs, object.Encode(scope.Status.Outputs), declared, problems)
}

func (o *outcome) checkFields(template *v2alpha1.Template, scope outputs.Scope) error {
	if o.Expect.Fields == nil {
		return nil
	}
	declaration := cmp.Or(template.Spec.Status, &v2alpha1.StatusSpec{})
	var source *object.Live
	if from := declaration.IncludeFrom; from != nil {
		id := object.ID{Kind: "ConfigMap", Namespace: template.Namespace, Name: from.Name}
		if source = o.renderer.Find(id); source == nil {
			return o.faultf("expect.fields", "the Template includes fields from %s, which is not in the case; give it under cluster", id)
		}
	}
	plan, err := outputs.Compile(declaration, source)
	if err != nil {
		return o.outputs[0].TemplateFile().Explain(err)
	}
	result, err := o.renderer.Pool.Start("", render.Request{Fields: outputs.FieldsInput(plan, scope, nil)}).Result()
	if err != nil {
		return o.faultf("expect.fields", "%v", err)
	}
	var declared []string
	for _, field := range plan.Fields {
		declared = append(declared, field.Path)
	}
	var computed map[string]any
	_ = json.Unmarshal(result.Fields.Fields, &computed) // It is empty if no field has a value.
	return o.checkPublished("fields", o.Expect.Fields, object.Encode(o.outputs[0].FitStatus(computed)), declared, result.Fields.Problems)
}

// checkPublished compares status.outputs or status.fields, given as JSON, with what the case expects of it.
func (o *outcome) checkPublished(key string, expected map[string]any, published []byte, declared, problems []string) error {
	if expected == nil {
		return nil
	}
	var actual any
	_ = json.Unmarshal(published, &actual) // It is empty if nothing is published.
	var errs []error
	for _, problem := range problems {
		errs = append(errs, o.faultf("expect."+key, "%s", problem))
	}
	differences := undeclared(expected, declared, "expect."+key)
	if len(differences) == 0 {
		differences = compare(expected, actual, "expect."+key)
	}
	for _, d := range differences {
		errs = append(errs, o.faultf(d.path, "%s", d.problem))
	}
	return errors.Join(errs...)
}

// undeclared finds the expected keys that are on the way to none of the declared paths. Expecting null of one would
// always pass.
func undeclared(expected map[string]any, declared []string, path string) (differences []difference) {
	for _, key := range slices.Sorted(maps.Keys(expected)) {
		var below []string
		for _, name := range declared {
			if rest, found := strings.CutPrefix(name, key+"."); found {
				below = append(below, rest)
			}
		}
		if len(below) > 0 {
			inner, _ := expected[key].(map[string]any)
			differences = append(differences, undeclared(inner, below, schemas.Child(path, key))...)
		} else if !slices.Contains(declared, key) {
			known := cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(declared))), ", "), "none")
			differences = append(differences, difference{schemas.Child(path, key), fmt.Sprintf("the Template does not declare it; it declares %s", known)})
		}
	}
	return differences
}

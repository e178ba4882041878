package outputs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/jsonpath"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
)

// problemsPerOutput keeps one entry's many objects from crowding the others out of a message.
const problemsPerOutput = 3

// table maps a field's name, then a key, to a value.
type table = map[string]map[string]string

// Publish puts every output that can be read in the scope's status, and returns a problem for each entry
// that could not be read in full. outputsObservedAt moves only if a value differs.
func Publish(spec *v2alpha1.TemplateSpec, scope Scope) []string {
	resolved, problems := resolve(spec, scope)
	if !equality.Semantic.DeepEqual(scope.Status.Outputs, resolved) {
		scope.Status.Outputs, scope.Status.OutputsObservedAt = resolved, new(metav1.Now())
	}
	return problems
}

func resolve(spec *v2alpha1.TemplateSpec, scope Scope) (table, []string) {
	if len(spec.Outputs) == 0 {
		return nil, nil
	}
	r := resolver{Scope: scope, context: map[string]any{"parameters": scope.Parameters.known, "instance": scope.instance()}}
	entries, faults := parse(spec)
	if slices.ContainsFunc(entries, func(o output) bool { return o.objectName.readsNamespace() || o.namespace.readsNamespace() }) {
		r.context["namespace"] = scope.namespace()
	}
	var problems []string
	for _, fault := range faults {
		problems = append(problems, fault.Error())
	}
	for _, o := range entries {
		r.problems, r.keys = nil, map[string]bool{}
		if err := r.resolve(o); err != nil {
			r.problems = append(r.problems, err)
		}
		for _, err := range r.problems[:min(len(r.problems), problemsPerOutput)] {
			problems = append(problems, fmt.Sprintf("output %q: %v", o.name, err))
		}
		if more := len(r.problems) - problemsPerOutput; more > 0 {
			problems = append(problems, fmt.Sprintf("output %q: and %d more", o.name, more))
		}
	}
	return r.values, append(r.budget.Problems("status.outputs"), problems...)
}

type resolver struct {
	Scope
	context map[string]any
	values  table
	budget  values.Budget

	// These belong to the entry that is being resolved.
	keys     map[string]bool
	problems []error
}

func (r *resolver) resolve(o output) error {
	for _, e := range []expression{o.namespace, o.objectName} {
		if i := slices.IndexFunc(r.Parameters.unrecorded, e.reads); i >= 0 {
			r.keepLast(o)
			return fmt.Errorf("it keeps its last values, since %s needs parameter %q, which status.resolvedParameters does not record; "+
				"it must have exposeInStatus when the instance is applied, and not come from a Secret", e.text, r.Parameters.unrecorded[i])
		}
	}
	sources, err := r.sources(o)
	if err != nil {
		return err
	}
	for _, live := range sources {
		body := readable(live)
		if o.forEach.text != "" {
			return r.publishItems(o, live.ID, body)
		}
		key := live.ID.Name
		if o.all && live.ID.Namespace != "" {
			key = live.ID.Namespace + "/" + key
		}
		if err := r.publish(o, live.ID.String(), key, body, body); err != nil {
			return err
		}
	}
	return nil
}

// sources matches by group and kind, since every version shows the same object.
func (r *resolver) sources(o output) ([]*object.Live, error) {
	namespace, err := o.namespace.name(r.context)
	if err != nil {
		return nil, fmt.Errorf("namespace %w", err)
	}
	name, err := o.objectName.name(r.context)
	if err != nil {
		return nil, fmt.Errorf("name %w", err)
	}
	if namespace == "" && !o.all {
		namespace = r.Instance.Namespace
	}
	var found []*object.Live
	for _, live := range r.Objects {
		inNamespace := namespace == "" || live.ID.Namespace == "" || live.ID.Namespace == namespace
		if live.ID.GroupKind() == o.kind && inNamespace && (o.all || live.ID.Name == name) {
			found = append(found, live)
		}
	}
	if len(found) == 0 && !o.all {
		return nil, fmt.Errorf("the instance has no %s %q in namespace %q; only its own objects can be read",
			o.kind, r.shown(o.objectName, name), r.shown(o.namespace, namespace))
	}
	slices.SortFunc(found, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return found, nil
}

func (r *resolver) keepLast(o output) {
	for _, f := range o.fields {
		last := r.Status.Outputs[f.name]
		for _, key := range slices.Sorted(maps.Keys(last)) {
			r.store(f.name, key, last[key])
		}
	}
}

// shown keeps what a Secret supplied out of a message.
func (r *resolver) shown(e expression, value string) string {
	if slices.ContainsFunc(r.Parameters.secret, e.reads) {
		return e.text
	}
	return value
}

func (r *resolver) publishItems(o output, id object.ID, body map[string]any) error {
	path := o.forEach.parts[0].Path
	found, err := path.Find(body)
	if err != nil {
		return fmt.Errorf("%s: forEach: %w", id, err)
	}
	if len(found) == 0 && !path.Plural() {
		return fmt.Errorf("%s: forEach %s matches nothing", id, o.forEach.text)
	}
	var items []any
	for _, match := range found {
		if list, isList := match.([]any); isList {
			items = append(items, list...)
		} else if path.Plural() {
			items = append(items, match)
		} else {
			return fmt.Errorf("%s: forEach %s is not a list", id, o.forEach.text)
		}
		// No more than this could be published, and unions can repeat a long list many times.
		if len(items) > values.MaxBytes {
			return fmt.Errorf("%s: forEach %s matches more than %d items; narrow it", id, o.forEach.text, values.MaxBytes)
		}
	}
	for i, item := range items {
		fields, isObject := item.(map[string]any)
		if !isObject {
			return fmt.Errorf("%s: forEach %s must give objects, and item %d is not one", id, o.forEach.text, i)
		}
		numbered := maps.Clone(fields)
		numbered["__index"] = int64(i)
		if err := r.publish(o, fmt.Sprintf("%s item %d", id, i), "", numbered, fields); err != nil {
			return err
		}
	}
	return nil
}

// publish reads one object or item. It returns only an error that makes the rest of the entry too costly.
func (r *resolver) publish(o output, source, key string, keyData, data map[string]any) error {
	var err error
	if o.key.text != "" {
		key, err = o.key.name(keyData)
	}
	switch {
	case err != nil:
		return r.addProblem(fmt.Errorf("%s: keyTemplate %w", source, err))
	case key == "":
		return r.addProblem(fmt.Errorf("%s: keyTemplate %s gives an empty key", source, o.key.text))
	case r.keys[key]:
		return r.addProblem(fmt.Errorf("%s: duplicate key %q; make keyTemplate unique", source, key))
	}
	r.keys[key] = true
	for _, f := range o.fields {
		value, err := f.path.value(data, r.budget.Left())
		if errors.Is(err, errTooLarge) {
			r.budget.Refuse(f.name)
		} else if err == nil {
			r.store(f.name, key, value)
		} else if err := r.addProblem(fmt.Errorf("%s: field %q: %w", source, f.name, err)); err != nil {
			return err
		}
	}
	return nil
}

// addProblem records a problem, or returns it if the rest of the entry must be skipped.
func (r *resolver) addProblem(problem error) error {
	if errors.Is(problem, jsonpath.ErrTooBroad) {
		return problem
	}
	r.problems = append(r.problems, problem)
	return nil
}

func (r *resolver) store(name, key, value string) {
	keys := []string{key}
	if r.values[name] == nil {
		keys = append(keys, name)
	}
	if !r.budget.Admit(name, value, keys...) {
		return
	}
	if r.values == nil {
		r.values = table{}
	}
	if r.values[name] == nil {
		r.values[name] = map[string]string{}
	}
	r.values[name][key] = value
}

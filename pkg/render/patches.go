package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/gotemplate"
	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/render/patch"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// patchError is the failure of one patch. It does not unwrap, or the values template's dry run would take the
// line and the missing key of a patch's template for its own.
type patchError struct {
	field string
	cause error
	// onObjects says that the patch may fit the objects of another render.
	onObjects bool
}

func (e *patchError) Error() string { return e.field + ": " + e.cause.Error() }

func failsOnObjects(err error) bool {
	failed, ok := errors.AsType[*patchError](err)
	return ok && failed.onObjects
}

// checkPatches reports the faults that every instance would have, without running a template.
func checkPatches(specs []patch.Spec) error {
	patches, err := patch.Parse(specs)
	if err != nil {
		return err
	}
	for _, p := range patches {
		if strings.Contains(p.Template, "{{") {
			err = gotemplate.Check(p.Template)
		} else {
			_, err = patch.Decode([]byte(p.Template))
		}
		if err != nil {
			return &patchError{field: p.Field + ".patch", cause: err}
		}
	}
	return nil
}

// patchRun applies a task's patches to one output of its chart.
type patchRun struct {
	*chartRun
	// items holds the hooks and, as hooks without events, the ordinary objects.
	items    []helm.Hook
	warnings []string
	// secrets holds what no message may show of the chart's output.
	secrets []string
	// unsure says that a dry run has passed over a patch, on which the later ones may depend.
	unsure bool
}

// patched returns a patched copy of the chart's output. It comes after the output is stored and its inputs are
// hashed, which is why editing a patch runs no hook and leaves the chart's random values alone.
func (r *chartRun) patched(out *chartOutput) (*chartOutput, error) {
	if len(r.Patches) == 0 {
		return out, nil
	}
	patches, err := patch.Parse(r.Patches)
	if err != nil {
		return nil, err
	}
	run := &patchRun{chartRun: r, secrets: append(r.secretsOf(out), r.store.RenderSensitive().Secrets...)}
	unpatched := Result{documents: out.Documents, hooks: out.Hooks}
	documents, err := unpatched.Documents()
	if err != nil {
		return nil, err
	}
	if run.items, err = unpatched.Hooks(); err != nil {
		return nil, err
	}
	for _, document := range documents {
		run.items = append(run.items, helm.Hook{Document: document})
	}
	for i, p := range patches {
		if err := run.apply(p, r.PatchNamespaces[i]); err != nil {
			return nil, err
		}
	}
	arranged := r.chart.Arrange(run.items)
	arranged.Warnings = slices.Concat(out.Warnings, run.warnings, arranged.Warnings)
	return r.encode(arranged)
}

func (r *patchRun) apply(p *patch.Patch, namespace *reads.Namespace) error {
	change, err := r.renderPatch(p, namespace)
	if errors.Is(err, gotemplate.ErrTooLarge) {
		return err
	} else if err != nil {
		return &patchError{field: p.Field + ".patch", cause: err}
	}
	if r.unsure {
		return nil
	}
	var all, targets []*unstructured.Unstructured
	for i, item := range r.items {
		if item.Dropped {
			continue
		}
		all = append(all, item.Object)
		if !p.Matches(item.Object) {
			continue
		}
		targets = append(targets, item.Object)
		if err := r.change(i, p, change); err != nil {
			cause := fmt.Errorf("%s %s: %s", item.Object.GetKind(), item.Object.GetName(), mask.Apply(err.Error(), r.secretsWith(item.Object)))
			return &patchError{field: p.Field + ".patch", cause: cause, onObjects: true}
		}
	}
	switch {
	case len(targets) == 0 && r.mayMatchForAnInstance(p, all):
		r.unsure = true
	case p.Optional:
	case len(targets) == 0:
		return &patchError{field: p.Field, cause: p.NoMatch(all), onObjects: true}
	default:
		if absent := p.Absent(targets); len(absent) > 0 {
			r.warnings = append(r.warnings, fmt.Sprintf("%s.remove: no target has %s; correct the path, or set optional: true",
				p.Field, messages.List(absent, ", ")))
		}
	}
	return nil
}

// renderPatch runs a patch's template, once for all of its targets.
func (r *patchRun) renderPatch(p *patch.Patch, namespace *reads.Namespace) (change patch.Change, err error) {
	in := r.templateInput(r.limits, r.store)
	in.Body, in.OwnNamespace, in.NamedValuesOnly = p.Template, namespace, true
	ran := false
	err = gotemplate.Render(in, func(text []byte) (err error) {
		ran = true
		change, err = patch.Decode(text)
		return err
	})
	if err != nil {
		return change, err
	}
	r.unsure = r.unsure || !ran
	// A map that goes through toYaml stays data in a manifest. In a merge patch its keys could be instructions.
	for _, directive := range change.Directives() {
		untrusted := in.UntrustedValues()
		for _, origin := range slices.Sorted(maps.Keys(untrusted)) {
			if strings.Contains(string(object.Encode(untrusted[origin])), directive) {
				injection := gotemplate.NewInjectionError(origin)
				injection.Directive = directive
				return change, injection
			}
		}
	}
	return change, nil
}

// change applies a patch to one item.
func (r *patchRun) change(i int, p *patch.Patch, change patch.Change) error {
	was := r.items[i]
	if p.Drop {
		r.items[i].Dropped = true
		return nil
	}
	patched, err := change.Apply(p.Strip(was.Object))
	if err == nil {
		err = r.items[i].Replace(patched)
	}
	if err != nil && len(was.Events) > 0 && !was.CanRun() {
		// As under Helm, nothing is asked of a hook that never runs.
		return nil
	}
	if len(was.Events) > 0 && len(r.items[i].Events) == 0 {
		was.Dropped = true
		r.items = append(r.items, was)
	}
	return err
}

// secretsWith adds what earlier patches have put into an object, if that is a Secret.
func (r *patchRun) secretsWith(u *unstructured.Unstructured) []string {
	if u.GroupVersionKind().GroupKind() != object.Secret {
		return r.secrets
	}
	return slices.Concat(r.secrets, secretValues(object.Encode(u.Object)))
}

// mayMatchForAnInstance reports whether a patch may lack a target only because this is a dry run, in which lookup
// finds nothing and the instance's name and namespace are made up.
func (r *patchRun) mayMatchForAnInstance(p *patch.Patch, objects []*unstructured.Unstructured) bool {
	mayMatch := func(u *unstructured.Unstructured) bool { return p.MayMatch(u, r.Inputs.Name, r.Inputs.Namespace) }
	return r.Mode == DryRun && ((len(r.lookups.answers) > 0 && !p.Optional) || slices.ContainsFunc(objects, mayMatch))
}

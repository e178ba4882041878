// Package patch changes the objects that a chart has rendered. It runs no template itself.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Spec is one entry of spec.helm.patches.
type Spec struct {
	Target Target `json:"target,omitzero"`
	// Template prints what Decode reads.
	Template string   `json:"template,omitempty"`
	Remove   []string `json:"remove,omitempty"`
	Drop     bool     `json:"drop,omitempty"`
	Optional bool     `json:"optional,omitempty"`
}

// Target picks the objects that meet all of its fields.
type Target struct {
	Group         *string               `json:"group,omitempty"`
	Kind          string                `json:"kind,omitempty"`
	Name          string                `json:"name,omitempty"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Patch is a Spec whose selector and paths are parsed.
type Patch struct {
	Spec
	// Field is the path of its entry in the Template.
	Field string

	selector labels.Selector
	// removals has an entry for each of Remove.
	removals []drift.Ignore
}

// Parse reports every fault that shows without running a template, each with the path of its field.
func Parse(specs []Spec) ([]*Patch, error) {
	patches := make([]*Patch, len(specs))
	var errs []error
	for i, spec := range specs {
		patches[i] = &Patch{Spec: spec, Field: fmt.Sprintf("spec.helm.patches[%d]", i), selector: labels.Everything()}
		errs = append(errs, patches[i].parse()...)
	}
	return patches, errors.Join(errs...)
}

func (p *Patch) parse() (errs []error) {
	fail := func(field, format string, args ...any) {
		errs = append(errs, messages.Fieldf(p.Field+field, format, args...))
	}
	switch changes := strings.TrimSpace(p.Template) != "" || len(p.Remove) > 0; {
	case !changes && !p.Drop:
		fail("", "it does nothing; give it patch, remove or drop: true")
	case changes && p.Drop:
		fail(".drop", "an object that is dropped cannot be changed too; remove drop, or else patch and remove")
	}
	if group := p.Target.Group; group != nil && (*group == "v1" || strings.Contains(*group, "/")) {
		fail(".target.group", `%q holds a version; give the group alone, such as apps, or "" for the core group`, *group)
	}
	if p.Target.LabelSelector != nil {
		var err error
		if p.selector, err = metav1.LabelSelectorAsSelector(p.Target.LabelSelector); err != nil {
			fail(".target.labelSelector", "%w", err)
		}
	}
	for i, text := range p.Remove {
		path, err := drift.ParsePath(text)
		if strings.HasPrefix(text, "/") {
			err = fmt.Errorf("%s is the path of a JSON patch; write it with dots, as in spec.replicas", text)
		} else if err == nil && slices.ContainsFunc(identityFields, func(keys []string) bool { return path.Covers(keys...) }) {
			err = fmt.Errorf("removing %s would change an object's identity; remove the path, or use drop", text)
		}
		if err != nil {
			fail(fmt.Sprintf(".remove[%d]", i), "%w", err)
		}
		p.removals = append(p.removals, path)
	}
	return errs
}

// Matches reports whether an object is among the patch's targets.
func (p *Patch) Matches(u *unstructured.Unstructured) bool {
	return p.matchesType(u) && (p.Target.Name == "" || p.Target.Name == u.GetName()) && p.selector.Matches(labels.Set(u.GetLabels()))
}

func (p *Patch) matchesType(u *unstructured.Unstructured) bool {
	target := p.Target
	return (target.Group == nil || *target.Group == u.GroupVersionKind().Group) && (target.Kind == "" || target.Kind == u.GetKind())
}

// MayMatch is Matches for an object of a made-up instance. A name or a label that holds one of the made-up
// texts will be another for a real instance, so it counts as matching.
func (p *Patch) MayMatch(u *unstructured.Unstructured, madeUp ...string) bool {
	isMadeUp := func(value string) bool {
		return slices.ContainsFunc(madeUp, func(text string) bool { return strings.Contains(value, text) })
	}
	requirements, _ := p.selector.Requirements()
	have := labels.Set(u.GetLabels())
	return p.matchesType(u) && (p.Target.Name == "" || p.Target.Name == u.GetName() || isMadeUp(u.GetName())) &&
		!slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !r.Matches(have) && !isMadeUp(have[r.Key()]) })
}

// NoMatch explains that none of the objects is a target, and names those that come closest.
func (p *Patch) NoMatch(objects []*unstructured.Unstructured) error {
	var sameType, kinds []string
	for _, u := range objects {
		kinds = append(kinds, u.GroupVersionKind().GroupKind().String())
		if p.matchesType(u) {
			sameType = append(sameType, u.GetKind()+" "+u.GetName())
		}
	}
	var hint string
	switch {
	case len(sameType) > 0:
		hint = "it has " + messages.List(sameType, ", ")
	case p.Target.Kind == "CustomResourceDefinition":
		hint = "patches do not reach its crds/ folder"
	case len(kinds) > 0:
		hint = "it has the kinds " + messages.List(slices.Compact(slices.Sorted(slices.Values(kinds))), ", ")
	default:
		hint = "it has no objects"
	}
	return fmt.Errorf("the target {%s} matches nothing in the chart's output (%s); correct it, or set optional: true", p.describeTarget(), hint)
}

func (p *Patch) describeTarget() string {
	var parts []string
	if p.Target.Group != nil {
		parts = append(parts, fmt.Sprintf("group: %q", *p.Target.Group))
	}
	for _, field := range [][2]string{{"kind", p.Target.Kind}, {"name", p.Target.Name}, {"labelSelector", p.selector.String()}} {
		if field[1] != "" {
			parts = append(parts, field[0]+": "+field[1])
		}
	}
	return strings.Join(parts, ", ")
}

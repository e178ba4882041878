package admission

import (
	"context"
	"fmt"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// inspectSources asks of a Template's author, publisher or not, the right to read each source that its parameters name.
// With a rollout or a history that includes the sources of earlier revisions: new instances can be on one of those, and an
// edit can have it serve other namespaces.
func (a *Authors) inspectSources(ctx context.Context, template, before *v2alpha1.Template, found *findings) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	for _, definition := range template.Spec.Parameters {
		if err := parameters.CheckDefault(definition); err != nil {
			found.faults = append(found.faults, fmt.Sprintf("parameter %q: %v", definition.Name, err))
		}
	}
	found.permissions = append(found.permissions, a.permissionsForDefaults(ctx, template.Namespace, &template.Spec)...)
	if template.Spec.Rollout == nil && !rollout.HasHistory(before) {
		return
	}
	for _, revision := range append(a.Revisions.Kept(template), rollout.RevisionOf(before)) {
		cause, remedy := "the rollout can hold instances on", "remove spec.rollout"
		if version := revision.Spec.Version; version != "" && version != template.Spec.Version && !template.Spec.Retires(version) {
			cause, remedy = "instances can be pinned to", fmt.Sprintf("add %q to spec.retiredVersions", version)
		} else if template.Spec.Rollout == nil {
			continue
		}
		for _, p := range a.permissionsForDefaults(ctx, template.Namespace, &revision.Spec) {
			p.cause = fmt.Sprintf("%s generation %d, in which %s", cause, revision.Generation, p.cause)
			p.remedy = "leave the edit to somebody who can, or " + remedy
			found.permissions = append(found.permissions, p)
		}
	}
}

func (a *Authors) permissionsForDefaults(ctx context.Context, namespace string, spec *v2alpha1.TemplateSpec) (permissions []permission) {
	for _, definition := range spec.Parameters {
		if definition.ValueFrom == nil {
			continue
		}
		source, err := sources.ParseInTemplate(definition.ValueFrom, namespace)
		if err != nil {
			// It is never read, and the preview warns of it.
			continue
		}
		for _, p := range a.permissionsToRead(ctx, definition.Name, source) {
			// Whatever its kind turns out to be, it is read nowhere else.
			p.attributes.Namespace = namespace
			p.remedy = "name a source in the Template's namespace that you can read yourself"
			permissions = append(permissions, p)
		}
	}
	return permissions
}

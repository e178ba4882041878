package offline

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// versionsOf returns the first file for each version of a Template, in the order given. The last is the latest, since
// kubectl apply would leave that one.
func (r *Renderer) versionsOf(key types.NamespacedName) (files []*input.Object) {
	for _, o := range r.objects {
		// A Template that names no namespace may be meant for any.
		matches := o.IsV2alpha1Template() && o.GetName() == key.Name && (o.GetNamespace() == key.Namespace || !r.hasNamespace[o])
		if matches && indexOfVersion(files, o.TemplateVersion()) < 0 {
			files = append(files, o)
		}
	}
	return files
}

func indexOfVersion(files []*input.Object, version string) int {
	return slices.IndexFunc(files, func(o *input.Object) bool { return o.TemplateVersion() == version })
}

// isEarlierVersion reports whether another version of a Template follows it in the files.
func (r *Renderer) isEarlierVersion(o *input.Object) bool {
	if !o.IsV2alpha1Template() {
		return false
	}
	files := r.versionsOf(types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()})
	return files[len(files)-1].TemplateVersion() != o.TemplateVersion()
}

// findTemplate gives a pair its Template, in the version that the reference is pinned to or else in the latest.
func (r *Renderer) findTemplate(p *v2alpha1Pair, key types.NamespacedName, ref v2alpha1.TemplateReference) error {
	files := r.versionsOf(key)
	if len(files) == 0 {
		return p.instanceFile.Explain(messages.Fieldf("spec.templateRef", "%s, or correct the name or namespace", r.Words.lacksTemplate(key.String())))
	}
	p.templateFile = files[len(files)-1]
	if err := p.templateFile.Into(&p.template); err != nil {
		return err
	}
	p.template.Namespace = key.Namespace
	pinField := p.optionField("spec.templateRef.version", "version")
	r.warnAt(p.instanceFile, messages.At(pinField, rollout.CheckRetired(&p.template, ref)))
	pin := ref.Pin(&p.template)
	if pin == "" || pin == p.template.Spec.Version {
		return nil
	}
	i := indexOfVersion(files, pin)
	if i < 0 {
		return p.instanceFile.Explain(messages.Fieldf(pinField, "%s: Template %s has no version %q %s, %s; give that version %s, or correct the pin",
			v2alpha1.ReasonVersionNotFound, key, pin, r.Words.Within, describeVersions(files), r.Words.ForTemplate))
	}
	pinned := &v2alpha1.Template{}
	if err := files[i].Into(pinned); err != nil {
		return err
	}
	// As in a cluster, the settings that take effect at once are the latest version's.
	latest := p.template
	p.templateFile, p.template = files[i], *rollout.RevisionOf(pinned).Overlay(&latest)
	return nil
}

func describeVersions(files []*input.Object) string {
	var versions []string
	for _, o := range files {
		if version := o.TemplateVersion(); version != "" {
			versions = append(versions, strconv.Quote(version))
		}
	}
	if len(versions) == 0 {
		return "where it has no spec.version"
	}
	return "only " + messages.List(versions, ", ")
}

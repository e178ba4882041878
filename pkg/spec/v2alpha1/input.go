// Package v2alpha1 translates between the v2alpha1 API and the engine. It turns a Template and an instance
// into an engine.Input, status into an engine.State and back, and the engine's failures into conditions.
// The instance controller, diff and render share it.
package v2alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Request is an instance whose Template has been checked, and whose parameters have their values.
type Request struct {
	Template *v2alpha1.Template
	Instance *v2alpha1.TemplateInstance
	// Namespace is the instance's.
	Namespace  *corev1.Namespace
	Checked    spec.Checked
	Parameters *parameters.Resolved
	// User is that of the instance's ServiceAccount, if it names one.
	User string
	// Read reads the Secret of a private chart.
	Read spec.ReadFunc
	// Release reads the Helm release that the instance may take over.
	Release func() (inventory.HelmRelease, error)
	// ChartDigest is the one that the instance's revision fixes, if it does.
	ChartDigest string
	// Published tells the typed objects among those that it renders. It may be nil.
	Published typedkind.Published
}

// Input returns the engine's input. The caller sets its Instance and Enqueue.
func (r Request) Input() engine.Input {
	template := engine.Template{
		Request:    spec.Request(r.Template, r.Instance, r.Parameters),
		Record:     client.ObjectKeyFromObject(r.Instance),
		Publisher:  r.Template.Namespace,
		Regenerate: asksToRegenerate(r.Instance),
	}
	template.Request.Namespace = reads.Whole(r.Namespace)
	template.Request.First = r.Instance.Status.FirstAppliedAt == nil
	if helm := r.Template.Spec.Helm; helm != nil {
		source := spec.ChartSource(r.Template)
		source.Digest = cmp.Or(source.Digest, r.ChartDigest)
		template.Chart = &engine.Chart{
			Source:      source,
			Credentials: func() (charts.Credentials, error) { return spec.ChartCredentials(r.Template, r.Read) },
			LookupAs:    r.User,
			SkipHooks:   helm.Hooks == v2alpha1.HooksSkip,
			TakeOver:    helm.TakeOver,
			Release:     r.Release,
			RetryHooks:  r.Instance.Annotations[v2alpha1.RetryHooksAnnotation],
		}
	}
	return engine.Input{
		Namespace: r.Instance.Namespace,
		Tenant:    r.Instance.Namespace,
		Templates: []engine.Template{template},
		Secrets:   r.Parameters.Secrets,
		Policy:    r.policy(),
	}
}

func (r Request) policy() engine.Policy {
	policy := engine.Policy{
		Ignore:        r.Checked.Ignore,
		Adopt:         r.Template.Spec.Adopt,
		Judge:         r.newJudge(),
		PruneApproval: r.Instance.Annotations[v2alpha1.ApprovePruneAnnotation],
	}
	if r.Template.Spec.AppliesAsAccount() {
		policy.ApplyAs = r.User
	}
	if prune := r.Template.Spec.Prune; prune != nil {
		policy.MaxPrunePercent = prune.MaxPercent
	}
	return policy
}

// Open returns the engine's memory of an instance. objectChanged is called when one of its objects changes.
func Open(e *engine.Engine, instance *v2alpha1.TemplateInstance, objectChanged func()) *engine.Instance {
	owner := inventory.Owner{Namespace: instance.Namespace, Name: instance.Name, UID: instance.UID}
	return e.Open(owner, objectChanged, client.ObjectKeyFromObject(instance))
}

// InputsDigest covers what a render depends on, sources aside. It is stored, so it takes in a fixed list
// of fields, and a field that is added to the API changes no digest. Of the namespace it takes what is in read,
// which is NamespaceReads without resolved parameters.
func InputsDigest(key secretstore.Key, template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, namespace *corev1.Namespace, read reads.Set) string {
	defaults := map[string]any{}
	for _, definition := range template.Spec.Parameters {
		convertsTo := parameters.TypeOf(definition)
		defaults[definition.Name] = []any{convertsTo, definition.Value}
		if definition.ValueFrom != nil {
			defaults[definition.Name] = []any{convertsTo, definition.Value, definition.ValueFrom}
		}
	}
	var chart []any
	if helm := template.Spec.Helm; helm != nil {
		repository := helm.Chart.Repository
		chart = []any{repository.URL, repository.Name, repository.Version, helm.ReleaseName, helm.Version, helm.ValuesTemplate}
		if repository.Digest != "" {
			chart = append(chart, repository.Digest)
		}
		if len(helm.Patches) > 0 {
			chart = append(chart, helm.Patches)
		}
	}
	inputs := []any{
		template.Spec.GoTemplate, chart, defaults, instance.Spec.Parameters, typedkind.Subject(instance).Labels,
		instance.Annotations[v2alpha1.RegenerateAnnotation],
	}
	if metadata := NamespaceInputs(read, namespace); metadata != nil {
		inputs = append(inputs, metadata)
	}
	return key.Digest(object.Encode(inputs))
}

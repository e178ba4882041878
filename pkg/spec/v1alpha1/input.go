package v1alpha1

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// digestLength is as much of the digest of a chart's inputs as status has room for.
const digestLength = 12

// Placement is one instance in one namespace. A TemplateInstance has one, and a ClusterTemplateInstance
// has one for each namespace that it selects.
type Placement struct {
	// Kind and Name are the instance's, and Namespace is the one that it deploys to.
	Kind, Namespace, Name string
}

// Key returns the namespace and the name.
func (p Placement) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
}

// A Template may have both a Go template and a chart, and each has its own generated values.
const (
	goTemplateRecord = "gotemplate"
	chartRecord      = "helm"
)

// record returns a key of generated values. No namespace has a colon in its name, so it is never the key of
// a v2alpha1 instance.
func (p Placement) record(part string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.Kind + ":" + p.Namespace, Name: p.Name + ":" + part}
}

// Records returns the keys of the placement's generated values.
func (p Placement) Records() []types.NamespacedName {
	return []types.NamespacedName{p.record(goTemplateRecord), p.record(chartRecord)}
}

// PlacementOfRecord undoes Records. It returns false for the key of a v2alpha1 instance.
func PlacementOfRecord(key types.NamespacedName) (Placement, bool) {
	kind, namespace, ours := strings.Cut(key.Namespace, ":")
	name, _, _ := strings.Cut(key.Name, ":")
	return Placement{Kind: kind, Namespace: namespace, Name: name}, ours
}

// ReadFunc returns a Secret or a ConfigMap, or an error if there is none.
type ReadFunc func(object.ID) (*object.Live, error)

// Input returns the engine's input. The caller sets its Instance and Enqueue. The error is an *await.Error
// of read; any other fails only the copy or the chart that needed the object.
func (r *Resources) Input(at Placement, uid types.UID, read ReadFunc) (engine.Input, error) {
	input := engine.Input{
		Namespace: at.Namespace, Tenant: at.Namespace, Manifests: r.Manifests,
		// Parameters are plain text in this API, so a rendered Secret is all that shows which are secret.
		MaskSecretData: true,
		Policy:         engine.Policy{Allow: at.allow, PruneAllOrNothing: true},
	}
	if at.Kind == v1alpha1.KindClusterInstance {
		// All of its namespaces count as one tenant, or it could take every render worker.
		input.Tenant = at.Kind + ":" + at.Name
	}
	if r.GoTemplate != nil {
		input.Templates = append(input.Templates, engine.Template{Request: *r.GoTemplate, Record: at.record(goTemplateRecord)})
	}
	if r.Chart != nil {
		chart := &engine.Chart{Source: r.Chart.Source, DigestLength: digestLength, Credentials: func() (charts.Credentials, error) {
			credentials, err := r.Chart.Login(read)
			if err != nil {
				err = fmt.Errorf("the chart's credentials: %w", err)
			}
			return credentials, err
		}}
		input.Templates = append(input.Templates, engine.Template{Request: r.Chart.Request, Chart: chart, Record: at.record(chartRecord)})
	}
	for i := range input.Templates {
		input.Templates[i].Request.Nonce = string(uid)
	}
	var pending error
	for _, mapping := range r.Mappings {
		c := mapping.copyFor(at.Namespace, read)
		// The other sources are read all the same, so that one wait covers all of their watches.
		if await.Pending(c.Err) {
			pending = c.Err
		}
		input.Copies = append(input.Copies, c)
	}
	return input, pending
}

func (m Mapping) copyFor(namespace string, read ReadFunc) engine.Copy {
	c := engine.Copy{Source: m.Source, Target: m.Target(namespace)}
	if c.Source == c.Target {
		return c
	}
	source, err := read(m.Source)
	if err != nil {
		c.Err = err
		return c
	}
	c.Object = m.Copy(source.Decode(), namespace)
	return c
}

func (p Placement) allow(id object.ID) error { return Confine(p.Kind, p.Namespace, id) }

// Explain gives a failure of the engine its reason in this API. One that only waits has none.
func (r *Resources) Explain(failure *engine.Failure) *Error {
	reason := v1alpha1.ReasonApplyingResources
	switch failure.Reason {
	case engine.TemplateFailed:
		return GoTemplateError(failure.Err)
	case engine.ChartUnavailable, engine.ChartFailed, engine.InvalidHooks:
		reason = v1alpha1.ReasonRenderingHelmChart
	case engine.InvalidObjects:
		reason = v1alpha1.ReasonParsingManifests
		if len(r.Manifests) == 0 && r.Chart == nil {
			reason = v1alpha1.ReasonParsingGoTemplate
		}
	case engine.GeneratedValueConflict:
		// A ClusterTemplateInstance reports only the message of a namespace.
		reason = v1alpha1.ReasonGeneratedValueConflict
		return &Error{Reason: reason, Err: fmt.Errorf("%s: %w", reason, failure.Err)}
	case engine.CopyFailed:
		reason = v1alpha1.ReasonMappingResources
	case engine.Waiting:
		reason = ""
	}
	return &Error{Reason: reason, Err: failure.Err}
}

package v1alpha1

import (
	"bytes"
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

func (e *Engine) translate(_ context.Context, p *pass) (err error) {
	if p.plan, err = v1spec.New(p.template, p.parameters, p.namespace, e.Limits); err == nil {
		p.documents = p.plan.Manifests
	}
	return err
}

func (e *Engine) renderGoTemplate(ctx context.Context, p *pass) error {
	if p.plan.GoTemplate == nil {
		return nil
	}
	_, err := e.render(ctx, p, goTemplateEngine, *p.plan.GoTemplate, v1spec.GoTemplateError)
	return err
}

// render adds a request's objects to the pass. explain gives a reason to a failure of the template.
func (e *Engine) render(ctx context.Context, p *pass, engine string, request render.Request, explain func(error) *v1spec.Error) (*render.Result, error) {
	var err error
	if request.Generated, err = e.Records.Get(p.record(engine)); err != nil {
		return nil, err
	}
	p.secrets = append(p.secrets, render.GeneratedValues(request.Generated)...)
	request.Nonce, request.Requester = string(p.uid), p.requester(engine)
	// A whole fleet counts as one tenant, or it could take every worker.
	job := e.Renderers.Start(cmp.Or(p.instance.GetNamespace(), p.kind+":"+p.Name), request)
	if !await.Briefly(ctx, job.Done(), p.wake) {
		return nil, await.For(await.Watch, "a watch")
	}
	result, err := job.Result()
	if err != nil {
		return nil, explain(err)
	}
	if p.generated[engine] = result.Generated; !bytes.Equal(result.Generated, request.Generated) {
		p.secrets = append(p.secrets, render.GeneratedValues(result.Generated)...)
	}
	documents, err := result.Documents()
	p.documents = append(p.documents, documents...)
	return result, err
}

func (e *Engine) prepare(_ context.Context, p *pass) (err error) {
	if len(p.documents)+len(p.plan.Mappings) > e.Limits.Objects {
		return fail(v1alpha1.ReasonApplyingResources,
			"the Template gives more than the limit of %d objects; split it or raise --max-objects", e.Limits.Objects)
	}
	if p.objects, err = apply.Prepare(p.documents, p.Namespace, e.Kinds); err != nil {
		reason := v1alpha1.ReasonParsingManifests
		if len(p.plan.Manifests) == 0 && p.plan.Chart == nil {
			reason = v1alpha1.ReasonParsingGoTemplate
		}
		return &v1spec.Error{Reason: reason, Err: err}
	}
	for _, o := range p.objects {
		if err := p.confine(o.ID); err != nil {
			o.Err = err
		}
	}
	p.describe(p.documents, p.secrets)
	return nil
}

func (p *pass) confine(id object.ID) error { return v1spec.Confine(p.kind, p.Namespace, id) }

// keepGenerated stores the renders' generated values before any of them is applied.
func (e *Engine) keepGenerated(ctx context.Context, p *pass) error {
	for _, engine := range engines {
		stored, err := e.Records.Get(p.record(engine))
		if err == nil && !bytes.Equal(stored, p.generated[engine]) {
			err = e.Records.Put(ctx, p.record(engine), p.generated[engine])
		}
		if err != nil {
			return &v1spec.Error{Reason: v1alpha1.ReasonApplyingResources, Err: err}
		}
	}
	return nil
}

// secretValues returns the data of u if it is a Secret, in plain or base64 form.
func secretValues(u *unstructured.Unstructured) []string {
	if u.GroupVersionKind().GroupKind() != object.Secret {
		return nil
	}
	var values []string
	for _, field := range []string{"data", "stringData"} {
		entries, _ := u.Object[field].(map[string]any)
		for _, value := range entries {
			if text, ok := value.(string); ok {
				values = append(values, text)
			}
		}
	}
	return values
}

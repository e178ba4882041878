package diff

import (
	"context"
	"fmt"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// SetInvalid records that the Template would not be Valid.
func (p *Proposal) SetInvalid(cause error) {
	p.failure = newFailure(v2alpha1.ReasonValidationFailed, cause.Error())
}

// validateChart completes the validation of a Helm Template, whose chart may need a login from the cluster. Nothing else
// would find a fault in the chart of a Template that has no instances.
func (d *Differ) validateChart(ctx context.Context, p *Proposal) {
	if p.Template.Spec.Helm == nil || p.failure != nil {
		return
	}
	loop := await.NewLoop()
	secrets := d.Inputs.Watches.NewSet(watch.Subscriber{Key: "chart/" + nameOf(p.Template).String(), Enqueue: loop.Enqueue})
	defer secrets.Close()
	read := func(target watch.Target) (*object.Live, error) {
		informer, err := secrets.Open(target)
		return informer.Get(target.Namespace, target.Name), err
	}
	validator := spec.Validator{
		Trust: d.Inputs.Trust, Kinds: d.Engine.Kinds,
		Chart: func(template *v2alpha1.Template) (*charts.Chart, error) {
			return spec.Chart(template, d.Engine.Charts.Start, read, loop.Enqueue)
		},
		Render: func(request render.Request) (*render.Result, error) {
			return d.Engine.Renderers.Start(p.Template.Namespace, request).Result()
		},
	}
	err := loop.Run(ctx, func() error { return validator.Validate(p.Template).Err })
	switch {
	case err == nil:
	case render.IsTransient(err) || d.ownFault(err, "") != nil:
		d.Warn(fmt.Sprintf("Template %s: its chart could not be checked: %v", nameOf(p.Template), err))
	default:
		p.SetInvalid(err)
		d.Warn(fmt.Sprintf("Template %s: it would not be Valid: %v", nameOf(p.Template), err))
	}
}

func (d *Differ) warnOfWithdrawnKind(p *Proposal) {
	if p.live != nil && p.live.Spec.API != nil && p.Template.Spec.API == nil {
		d.Warn(fmt.Sprintf("Template %s would no longer publish %s; its CRD would stay, but no new or edited object would be applied",
			nameOf(p.Template), p.live.Spec.API.Kind))
	}
}

package diff

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// planRollouts makes the plans that the manager would make for each live, staged Template, with the proposed instances in its fleet.
func (d *Differ) planRollouts() {
	for key, template := range d.Cluster.templates {
		if d.Cluster.followsRollout(key) {
			fleet := d.Cluster.fleet(template, d.Revisions.Current(template))
			fleet.History = d.Revisions.History(template)
			d.gate.Publish(template, fleet.Decide())
		}
	}
}

// chooseRevision returns the Template as the instance is to apply it, or nil if it applies nothing. It chooses as the
// instance controller does, but that every instance of a proposed Template is taken to have its turn.
func (p *previewer) chooseRevision(latest *v2alpha1.Template, target *rollout.Revision, out *outcome) (template *v2alpha1.Template, chartDigest string, err error) {
	choice, earlier := rollout.Choice{Revision: target}, rollout.EarlierVersion(latest, p.instance.Spec.TemplateRef)
	if p.Cluster.followsRollout(client.ObjectKeyFromObject(latest)) {
		chooser := rollout.Chooser{Revisions: p.Revisions, Gate: &p.gate, Enqueue: func() {}, EnqueueBulk: func() {}}
		choice, err = chooser.Choose(latest, p.instance, target)
	} else if earlier == "" {
		return latest, "", nil
	}
	switch {
	case err != nil || choice.Revision == nil:
		return nil, "", err
	case choice.Held:
		out.Held = fmt.Sprintf("the rollout holds it on generation %d of the Template, which is at %d", choice.Revision.Generation, latest.Generation)
	case earlier != "":
		out.Pinned = fmt.Sprintf("it is pinned to version %q of the Template", earlier)
	}
	return choice.Revision.Overlay(latest), choice.Revision.ChartDigest, nil
}

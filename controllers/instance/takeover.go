package instance

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// describeHelmRelease warns while Helm still has a release that was taken over. It needs no new render, so it serves a
// frozen, suspended or failing instance too.
func (s *scope) describeHelmRelease() error {
	warned := s.conditions.Get(v2alpha1.ConditionHelmReleaseRemains) != nil
	// The release's name would come from a mark that may be forged.
	unchecked := s.typed == nil && typedkind.MarkOf(s.instance) != nil
	if s.template == nil || unchecked || (!warned && !meta.IsStatusConditionTrue(s.status.Conditions, v2alpha1.ConditionRendered)) {
		return nil
	}
	var release inventory.HelmRelease
	if helm := s.template.Spec.Helm; helm != nil && helm.TakeOver {
		var err error
		if release, err = s.state.resolver.HelmRelease(s.template, s.instance); await.Pending(err) {
			return err
		}
	}
	if !s.state.engine.HoldsObjectsOf(release) {
		s.conditions.Remove(v2alpha1.ConditionHelmReleaseRemains)
		return nil
	}
	s.setTrue(v2alpha1.ConditionHelmReleaseRemains, v2alpha1.ReasonTakenOver, fmt.Sprintf(
		"Helm still records release %s, so helm uninstall would still delete its objects; to have Helm forget it, run: kubectl delete secret -n %s -l %s",
		release.Name, release.Namespace, inventory.HelmSelector(release.Name)))
	return nil
}

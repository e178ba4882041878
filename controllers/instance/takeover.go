package instance

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// releaseNote opens the last part of the Rendered condition's message, while Helm still has a release that was taken over.
const releaseNote = "; Helm still records release "

// noteHelmRelease keeps that part true. It needs no render, so it serves a frozen or suspended instance too.
func (s *scope) noteHelmRelease() error {
	rendered := s.conditions.Get(v2alpha1.ConditionRendered)
	if s.template == nil || rendered == nil || rendered.Status != metav1.ConditionTrue {
		return nil
	}
	message, _, _ := strings.Cut(rendered.Message, releaseNote)
	if helm := s.template.Spec.Helm; helm != nil && helm.TakeOver {
		release, err := s.state.resolver.HelmRelease(s.template, s.instance)
		if await.Pending(err) {
			return err
		}
		if s.state.engine.HoldsObjectsOf(release) {
			message += fmt.Sprintf("%s%s, so helm uninstall would still delete its objects; to have Helm forget it, run: kubectl delete secret -n %s -l %s",
				releaseNote, release.Name, release.Namespace, inventory.HelmSelector(release.Name))
		}
	}
	s.setTrue(v2alpha1.ConditionRendered, rendered.Reason, message)
	return nil
}

// releaseWarning returns that part of a condition's message as a text of its own, or "".
func releaseWarning(rendered *metav1.Condition) string {
	if rendered == nil {
		return ""
	}
	if _, rest, found := strings.Cut(rendered.Message, releaseNote); found {
		return strings.TrimPrefix(releaseNote, "; ") + rest
	}
	return ""
}

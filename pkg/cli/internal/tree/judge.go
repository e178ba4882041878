package tree

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/health"
)

var (
	templateKind = v2alpha1.GroupVersion.WithKind("Template")
	builtIn      = byRules(nil)
	cutShort     = regexp.MustCompile(`(; and \d+ more|…)$`)
)

// judge gives the health of one of an instance's objects.
type judge func(*object.Live) (reason, message string)

// byRules takes nil for the built-in verdicts alone.
func byRules(rules *health.Rules) judge {
	return func(live *object.Live) (reason, message string) {
		if isTyped(live) {
			return rules.ForInstance(func(schema.GroupKind) bool { return true })(live)
		}
		return rules.Of(live)
	}
}

// judgeFor goes by the health rules of the instance's Template. Few tenants may read that, and they get what the
// instance's condition says.
func (r Reader) judgeFor(ctx context.Context, instance *v2alpha1.TemplateInstance) judge {
	rules, err := r.rulesOf(ctx, instance.TemplateKey())
	if err == nil {
		return byRules(rules)
	}
	healthy := meta.FindStatusCondition(instance.Status.Conditions, v2alpha1.ConditionHealthy)
	if apierrors.IsNotFound(err) || healthy == nil || healthy.ObservedGeneration != instance.Generation {
		return builtIn
	}
	return byCondition(healthy)
}

func (r Reader) rulesOf(ctx context.Context, key types.NamespacedName) (*health.Rules, error) {
	stored, _ := r.rules.LoadOrStore(key, sync.OnceValues(func() (*health.Rules, error) {
		template := &v2alpha1.Template{}
		live, err := r.get(ctx, templateKind, object.ID{Namespace: key.Namespace, Name: key.Name})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Decode().Object, template)
		}
		return health.Compile(template.Spec.Health), err
	}))
	read, _ := stored.(func() (*health.Rules, error))
	return read()
}

// byCondition corrects the built-in verdicts by a Healthy condition, which names the first ten objects that are not
// healthy, and has the reason of the first.
func byCondition(healthy *metav1.Condition) judge {
	findings := strings.Split(healthy.Message, "; ")
	namesAll := healthy.Status != metav1.ConditionUnknown && !cutShort.MatchString(healthy.Message)
	return func(live *object.Live) (reason, message string) {
		reason, message = builtIn(live)
		subject := live.ID.String() + ": "
		i := slices.IndexFunc(findings, func(finding string) bool { return strings.HasPrefix(finding, subject) })
		switch {
		case i < 0 && namesAll && !live.Terminating:
			return v2alpha1.ReasonHealthy, ""
		case i < 0 || strings.HasPrefix(subject+message, findings[i]):
			return reason, message
		}
		said := strings.TrimPrefix(findings[i], subject)
		if said == health.Omitted {
			said = cmp.Or(message, said)
		}
		switch {
		case i == 0:
			return healthy.Reason, said
		case healthy.Reason == v2alpha1.ReasonDegraded:
			return unhealthy, said
		}
		return v2alpha1.ReasonProgressing, said
	}
}

package health

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

var (
	// secretFields are the fields of a Secret that no rule sees.
	secretFields = []string{"data", "stringData"}
	// Tools keep a copy of an object, or of a token, in an annotation. They are known by name or by content.
	copyName    = regexp.MustCompile(`last-applied|/applied$|/original|token-secret\.value$`)
	copyContent = regexp.MustCompile(`"(data|stringData)"\s*:`)
)

// assess returns an object's health by this rule. It modifies u.
func (r *rule) assess(u *unstructured.Unstructured) objectHealth {
	if r.err != nil {
		return unhealthy(progressing, "its health rule is invalid, and the Template's publisher must correct it: "+messages.Split(r.err)[0].Error())
	}
	// A status from before the last change says nothing of it, so an old failure does not count either.
	if observed, ok := observedGeneration(u); ok && observed < u.GetGeneration() {
		return unhealthy(progressing, fmt.Sprintf("its status.observedGeneration is %d, and its controller has yet to see generation %d", observed, u.GetGeneration()))
	}
	run := &evaluation{variables: variablesOf(u)}
	v := r.judge(run)
	v.cost = run.cost
	return v
}

func (r *rule) judge(run *evaluation) objectHealth {
	undecided := func(field string, err error) objectHealth {
		cause := fmt.Sprintf("the expression %s of its health rule has no answer: %v", field, err)
		if message := run.text(r.message); message != "" {
			cause += " (" + message + ")"
		}
		return unhealthy(progressing, cause)
	}
	if r.degraded != nil {
		if failed, err := run.holds(r.degraded); err != nil {
			return undecided("degraded", err)
		} else if failed {
			return unhealthy(degraded, cmp.Or(run.text(r.message), "has failed, since "+r.degraded.source))
		}
	}
	if works, err := run.holds(r.healthy); err != nil {
		return undecided("healthy", err)
	} else if !works {
		return unhealthy(progressing, cmp.Or(run.text(r.message), "is not healthy until "+r.healthy.source))
	}
	return objectHealth{}
}

// observedGeneration also accepts a number that is stored as text, as Argo Rollouts does it.
func observedGeneration(u *unstructured.Unstructured) (int64, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "observedGeneration")
	if text, ok := value.(string); ok {
		observed, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		return observed, err == nil
	}
	observed, ok := value.(int64)
	return observed, ok
}

// variablesOf takes out of an object what no rule may read, and returns the rest.
func variablesOf(u *unstructured.Unstructured) map[string]any {
	u.SetManagedFields(nil)
	if u.GroupVersionKind().GroupKind() == object.Secret {
		for _, field := range secretFields {
			delete(u.Object, field)
		}
		annotations := u.GetAnnotations()
		maps.DeleteFunc(annotations, func(name, value string) bool { return copyName.MatchString(name) || copyContent.MatchString(value) })
		u.SetAnnotations(annotations)
	}
	return u.Object
}

package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
)

// cacheTimeout is how long an author waits for the cache to show a new namespace.
const cacheTimeout = 5 * time.Second

func (a *Authors) inspectSet(set *v2alpha1.TemplateInstanceSet) findings {
	found := findings{preview: func(ctx context.Context) error {
		parsed, err := a.Sets.Parse(ctx, set)
		if err != nil {
			return nil //nolint:nilerr // A warning that cannot be worked out is left out.
		}
		return errors.Join(parsed.Invalid, parsed.Warnings(a.Trust, a.Revisions))
	}}
	if !a.Trust.Includes(set.Namespace) {
		remedy := "ask for the ClusterRole template-operator-publisher"
		if a.Trust.Confines(set.Namespace) {
			remedy = "create it in one of the operator's --trusted-namespaces"
		}
		found.permissions = []permission{{attributes: publishPermission, cause: "only a publisher may write a TemplateInstanceSet", remedy: remedy}}
	}
	return found
}

// warningsForSets is for an edit that makes a Template a poor one for the sets that use it.
func (a *Authors) warningsForSets(ctx context.Context, template *v2alpha1.Template) error {
	if using, _ := a.Sets.Using(ctx, template); len(using) == 0 { // A warning that cannot be worked out is left out.
		return nil
	}
	return instanceset.TemplateWarnings(template)
}

// refusalOfName reserves the name of a set in the namespaces that it selects.
func (a *Authors) refusalOfName(ctx context.Context, instance *v2alpha1.TemplateInstance) (string, error) {
	namesakes, err := a.Sets.Named(ctx, instance.Name)
	if len(namesakes) == 0 {
		return "", err
	}
	// The namespace exists, but it and its first instance may have been made within a moment.
	namespace := &corev1.Namespace{}
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, cacheTimeout, true, func(ctx context.Context) (bool, error) {
		err := a.Cache.Get(ctx, client.ObjectKey{Name: instance.Namespace}, namespace, client.UnsafeDisableDeepCopy)
		return err == nil, client.IgnoreNotFound(err)
	})
	if err != nil {
		return "", fmt.Errorf("the operator has yet to see namespace %s; try again: %w", instance.Namespace, err)
	}
	for i := range namesakes {
		if set := &namesakes[i]; instanceset.Parse(set, nil, a.Trust, nil).Selects(namespace) {
			return fmt.Sprintf("the name %s is reserved in namespace %s for the instance of TemplateInstanceSet %s; choose another name",
				instance.Name, instance.Namespace, client.ObjectKeyFromObject(set)), nil
		}
	}
	return "", nil
}

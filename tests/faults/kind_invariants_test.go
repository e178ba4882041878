package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

func (s *kindScenario) awaitInvariants(ctx context.Context) error {
	return framework.Poll(func() error {
		errs := []error{s.checkPublished(ctx), s.checkDeletedWebApps(ctx), s.checkInstanceCount(ctx)}
		for at, m := range s.webApps {
			errs = append(errs, s.checkWebApp(ctx, at, m))
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
		return s.checkInvariants(ctx)
	})
}

// checkPublished wants the CRD even after its Template has gone.
func (s *kindScenario) checkPublished(ctx context.Context) error {
	if crd, err := read(ctx, s.crd); err != nil || crd.GetDeletionTimestamp() != nil {
		return errors.Join(errors.New("the CRD was deleted"), err)
	}
	if s.ended {
		return nil
	}
	live := &v2alpha1.Template{}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.template.stub()), live); err != nil {
		return err
	}
	if c := meta.FindStatusCondition(live.Status.Conditions, "APIPublished"); c == nil || c.Reason != "Published" || c.ObservedGeneration != live.Generation {
		return fmt.Errorf("%s, of generation %d, says: %s", s.template.id, live.Generation, object.Encode(c))
	}
	return nil
}

func (s *kindScenario) checkDeletedWebApps(ctx context.Context) error {
	var errs []error
	for _, at := range s.webAppIDs {
		if _, exists := s.webApps[at]; !exists {
			errs = append(errs, gone(ctx, at))
		}
	}
	return errors.Join(errs...)
}

func (s *kindScenario) checkInstanceCount(ctx context.Context) error {
	var names []string
	for _, namespace := range s.namespaces {
		list := &v2alpha1.TemplateInstanceList{}
		if err := framework.Cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		for _, instance := range list.Items {
			names = append(names, instance.Name)
		}
	}
	if len(names) != len(s.webApps) {
		return fmt.Errorf("%d WebApps have the instances %v", len(s.webApps), names)
	}
	return nil
}

// checkWebApp wants an instance with the WebApp's values, and that instance's status on the WebApp.
func (s *kindScenario) checkWebApp(ctx context.Context, at id, m webAppModel) error {
	instance := &v2alpha1.TemplateInstance{}
	live, err := read(ctx, at)
	if err := errors.Join(err, framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(instanceBehind(at).stub()), instance)); err != nil {
		return err
	}
	if !slices.Equal(live.GetFinalizers(), []string{typedFinalizer}) {
		return fmt.Errorf("%s has the finalizers %v", at, live.GetFinalizers())
	}
	values := map[string]string{}
	for _, parameter := range instance.Spec.Parameters {
		var value string
		err = errors.Join(err, json.Unmarshal(parameter.Value.Raw, &value))
		values[parameter.Name] = value
	}
	if err != nil || !maps.Equal(values, m.values) || instance.Spec.Suspend || instance.DeletionTimestamp != nil || instance.Labels[prefix+"kind"] != "WebApp" {
		return errors.Join(fmt.Errorf("%s, with the values %v, has the instance %s", at, m.values, object.Encode(instance)), err)
	}

	var conditions []metav1.Condition
	for _, condition := range instance.Status.Conditions {
		condition.ObservedGeneration = live.GetGeneration()
		conditions = append(conditions, condition)
	}
	status := tree{"observedGeneration": live.GetGeneration(), "conditions": conditions}
	for _, name := range s.kind.fields {
		status[name] = cmp.Or(m.values[name], defaultColour)
	}
	var want any
	if err := json.Unmarshal(object.Encode(status), &want); err != nil {
		return err
	}
	if got, want := object.Encode(live.Object["status"]), object.Encode(want); !slices.Equal(got, want) {
		return fmt.Errorf("%s has the status %s, not %s", at, got, want)
	}
	return nil
}

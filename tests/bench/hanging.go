package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework/hanging"
)

const (
	// hungInstances is how many instances each namespace has whose webhook hangs.
	hungInstances = 30
	// Each edit is of another bystander, since repeated repairs of one object are slowed down as a fight.
	bystanders = 20
)

// hangingWebhook times the drift repair of bystanders while an admission webhook hangs in one namespace, and then
// in ten.
func hangingWebhook(ctx context.Context, r *rig) error {
	hook := hanging.NewWebhook()
	defer hook.Stop()
	err := errors.Join(
		r.apply(ctx, "", hook.Manifest("bench", "UPDATE")),
		r.createNamespace(ctx, "bystander", nil),
		r.publish(ctx, "hung", configMap("value")),
		r.publish(ctx, "app", v2alpha1.TemplateSpec{GoTemplate: fill("{{ .instance.name }}", "hello")}),
		each(ctx, bystanders, func(i int) error { return r.instantiate(ctx, "app", "bystander", member(i)) }),
	)
	if err == nil {
		err = errors.Join(r.awaitReady(ctx, "app", 1, bystanders), r.awaitQuiet(ctx))
	}
	if err != nil {
		return err
	}
	hung := 0
	for _, namespaces := range []int{1, 10} {
		for ; hung < namespaces; hung++ {
			if err := r.hangNamespace(ctx, hook, fmt.Sprint("hung-", hung)); err != nil {
				return err
			}
		}
		var slowest time.Duration
		result, err := latencies(bystanders, func(i int) (time.Time, error) {
			started, err := r.driftOnce(ctx, "bystander", member(i))
			slowest = max(slowest, time.Since(started))
			return started, err
		})
		if err != nil {
			return err
		}
		row(fmt.Sprintf("Drift repaired while %d × %d instances hang", hung, hungInstances), "at most %.2f s; %s", slowest.Seconds(), result)
	}
	return nil
}

// hangNamespace makes a namespace of instances whose ConfigMaps the webhook holds, and returns once it holds one.
func (r *rig) hangNamespace(ctx context.Context, hook *hanging.Webhook, name string) error {
	if err := r.createNamespace(ctx, name, map[string]string{"hanging": "bench"}); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return hanging.InForce(ctx, r.Client, name), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the webhook to be in force: %w", err)
	}
	if err := each(ctx, hungInstances, func(i int) error { return r.instantiate(ctx, "hung", name, member(i)) }); err != nil {
		return err
	}
	return r.await(ctx, "the webhook to hold a call", func() bool { return hook.Held(name) > 0 })
}

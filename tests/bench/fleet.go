package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
)

const (
	drifts  = 100
	restFor = 10 * time.Second
)

func (o options) tenant(i int) string { return fmt.Sprintf("tenant-%d", i%o.tenants) }

func member(i int) string { return fmt.Sprintf("app-%d", i) }

// fleet takes the instances of one Template through their whole life.
type fleet struct {
	*rig
	spec    func(greeting string) v2alpha1.TemplateSpec
	members members
	floor   time.Duration
	peak    mebibytes
}

// members is what tenants write to get the instances of a fleet.
type members interface {
	// prepare is called once the Template exists.
	prepare(ctx context.Context) error
	object(namespace, name string) client.Object
	// await is called once n instances are Ready, and no others are left. It waits until the members show that too.
	await(ctx context.Context, n int) error
}

// plainInstances is the members of a fleet whose tenants write the instances themselves.
type plainInstances struct{}

func (plainInstances) prepare(context.Context) error    { return nil }
func (plainInstances) await(context.Context, int) error { return nil }

func (plainInstances) object(namespace, name string) client.Object {
	return instanceOf("app", namespace, name)
}

func fleetOf(e engine) scenario {
	return func(ctx context.Context, r *rig) (err error) {
		f := &fleet{rig: r, members: plainInstances{}}
		if f.spec, err = e(ctx); err != nil {
			return err
		}
		return f.run(ctx)
	}
}

func (f *fleet) run(ctx context.Context) error {
	return inOrder(ctx, f.prepare, f.members.prepare, f.timeFloor, f.create, f.expect("hello", f.instances), f.rest, f.drift,
		f.change, f.expect("changed", f.instances), f.overtake, f.restart, f.remove, f.expect("again", 0))
}

// expect checks what status has claimed: that this many of the fleet's ConfigMaps have a greeting.
func (f *fleet) expect(greeting string, want int) func(context.Context) error {
	return func(ctx context.Context) error {
		list, err := f.typed.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{LabelSelector: inventory.LabelUID})
		if err != nil {
			return err
		}
		if got := len(slices.DeleteFunc(list.Items, func(c corev1.ConfigMap) bool { return c.Data["greeting"] != greeting })); got != want {
			return fmt.Errorf("%d ConfigMaps have the greeting %q, not %d", got, greeting, want)
		}
		return nil
	}
}

func (f *fleet) prepare(ctx context.Context) error {
	row("Instances", "%d", f.instances)
	row("Namespaces", "%d", f.tenants)
	return errors.Join(
		each(ctx, f.tenants, func(i int) error { return f.createNamespace(ctx, f.tenant(i), nil) }),
		f.publish(ctx, "app", f.spec("hello")),
		f.publish(ctx, "newcomer", configMap("value")),
	)
}

func (f *fleet) timeFloor(ctx context.Context) (err error) {
	// A cold server would raise the floor, and so flatter the operator.
	if _, err := f.applyDirectly(ctx, "warm", 100); err != nil {
		return err
	}
	if err := f.awaitQuiet(ctx); err != nil {
		return err
	}
	f.floor, err = f.applyDirectly(ctx, "floor", f.instances)
	row("Floor", "%.1f s", f.floor.Seconds())
	return err
}

// phase measures one, and prints its cost in the units of the targets.
func (f *fleet) phase(ctx context.Context, name string, run func() error) error {
	c, err := f.measure(ctx, run)
	if err != nil {
		return err
	}
	f.peak = max(f.peak, c.peak)
	f.report(name, c)
	row(name+": operator CPU ÷ floor", "%s", f.overFloor(c.cpu))
	return nil
}

func (f *fleet) report(phase string, c cost) {
	row(phase+": requests per instance", "%.3f", float64(c.requests)/float64(f.instances))
	row(phase+": time ÷ floor", "%s", f.overFloor(c.elapsed))
	row(phase+": control plane CPU ÷ floor", "%s", f.overFloor(c.serversCPU))
}

func (f *fleet) overFloor(d time.Duration) string {
	return fmt.Sprintf("%.2f (%.1f s)", d.Seconds()/f.floor.Seconds(), d.Seconds())
}

func (f *fleet) create(ctx context.Context) error {
	return f.phase(ctx, "Create", func() error {
		if err := each(ctx, f.instances, func(i int) error { return f.Client.Create(ctx, f.object(i)) }); err != nil {
			return err
		}
		if err := f.awaitReady(ctx, "app", 1, f.instances); err != nil {
			return err
		}
		return f.members.await(ctx, f.instances)
	})
}

func (f *fleet) rest(ctx context.Context) error {
	// The counts of a large fleet trail it by longer than it takes the manager to fall quiet.
	err := wait.PollUntilContextTimeout(ctx, time.Second, waitTimeout, true, func(ctx context.Context) (bool, error) {
		template := &v2alpha1.Template{}
		err := f.Client.Get(ctx, types.NamespacedName{Namespace: platform, Name: "app"}, template)
		return template.Status.Instances != nil && int(template.Status.Instances.Ready) == f.instances, err
	})
	if err != nil {
		return err
	}
	c, err := f.measure(ctx, func() error { return pause(ctx, restFor) })
	if err != nil {
		return err
	}
	memory, err := f.memory()
	row("At rest: requests in 10 s", "%d", c.requests)
	row("Memory: at rest", "%s", memory)
	return err
}

// drift times repairs, from the answer to an edit to the watch event that undoes it.
func (f *fleet) drift(ctx context.Context) error {
	result, err := latencies(min(drifts, f.instances), func(i int) (time.Time, error) {
		return f.driftOnce(ctx, f.tenant(i), member(i))
	})
	row("Drift repaired", "%s", result)
	return err
}

// driftOnce edits the greeting in a ConfigMap and waits for the repair. It returns when the edit was answered.
func (r *rig) driftOnce(ctx context.Context, namespace, name string) (time.Time, error) {
	configMaps := r.typed.CoreV1().ConfigMaps(namespace)
	edited, err := configMaps.Patch(ctx, name, types.MergePatchType, []byte(`{"data":{"greeting":"drift"}}`), metav1.PatchOptions{})
	started := time.Now()
	if err != nil {
		return started, err
	}
	events, err := configMaps.Watch(ctx, metav1.SingleObject(edited.ObjectMeta))
	if err != nil {
		return started, err
	}
	defer events.Stop()
	if live, ok := (<-events.ResultChan()).Object.(*corev1.ConfigMap); !ok || live.Data["greeting"] != "hello" {
		return started, fmt.Errorf("ConfigMap %s was not repaired", name)
	}
	return started, nil
}

func (f *fleet) change(ctx context.Context) error {
	return f.phase(ctx, "Change", func() error {
		if err := f.publish(ctx, "app", f.spec("changed")); err != nil {
			return err
		}
		return f.awaitReady(ctx, "app", 2, f.instances)
	})
}

// overtake times a new instance of another Template, among the fleet and a fifth of the way through a rollout.
func (f *fleet) overtake(ctx context.Context) error {
	c, err := f.measure(ctx, func() error {
		if err := errors.Join(f.publish(ctx, "app", f.spec("again")), f.awaitReady(ctx, "app", 3, f.instances/5)); err != nil {
			return err
		}
		started := time.Now()
		if err := f.deploy(ctx, f.tenant(f.tenants-1), "newcomer"); err != nil {
			return err
		}
		row("New instance Ready during a rollout", "%.2f s", time.Since(started).Seconds())
		return f.awaitReady(ctx, "app", 3, f.instances)
	})
	row("Memory: peak, through two changes", "%s", max(f.peak, c.peak))
	return err
}

func (f *fleet) restart(ctx context.Context) error {
	c, err := f.measure(ctx, func() error { return f.restartManager(ctx) })
	if err != nil {
		return err
	}
	memory, err := f.memory()
	row("Restart: requests per instance", "%.3f", float64(c.requests)/float64(f.instances))
	row("Restart: operator CPU ÷ floor", "%s", f.overFloor(c.cpu))
	row("Memory: after a restart", "%s", memory)
	return err
}

func (f *fleet) remove(ctx context.Context) error {
	return f.phase(ctx, "Delete", func() error {
		if err := each(ctx, f.instances, func(i int) error { return f.dismiss(ctx, i) }); err != nil {
			return err
		}
		if err := f.awaitNone(ctx, "app"); err != nil {
			return err
		}
		return f.members.await(ctx, 0)
	})
}

func (f *fleet) dismiss(ctx context.Context, i int) error { return f.Client.Delete(ctx, f.object(i)) }

func (f *fleet) object(i int) client.Object { return f.members.object(f.tenant(i), member(i)) }

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// runawayBodies never finish. Each is a valid Go template and a valid chart template.
var runawayBodies = []string{
	`{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}`,
	`{{ define "again" }}{{ include "again" . }}{{ end }}{{ include "again" . }}`,
	`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}{{ $s }}`,
	`{{ repeat 100000000000 "x" }}`,
	`{{ range until 10000000000 }}x{{ end }}`,
}

var namesALimit = regexp.MustCompile(`--render-|--max-|recursion|nested`)

// runaways has templates break every limit under every engine, while an ordinary instance is created.
func runaways(ctx context.Context, r *rig) error {
	if err := errors.Join(r.createNamespace(ctx, "bystander", nil), r.publish(ctx, "sound", configMap("value")), r.deploy(ctx, platform, "sound")); err != nil {
		return err
	}
	before, err := r.measure(ctx, func() error { return nil })
	if err != nil {
		return err
	}
	specs, err := runawaySpecs(ctx)
	if err != nil {
		return err
	}
	during, err := r.measure(ctx, func() error {
		err := each(ctx, len(specs), func(i int) error {
			name := fmt.Sprintf("runaway-%d", i)
			return errors.Join(r.publish(ctx, name, specs[i]), r.instantiate(ctx, name, platform, name))
		})
		started := time.Now()
		if err := errors.Join(err, r.instantiate(ctx, "sound", "bystander", "sound"), r.awaitReady(ctx, "sound", 1, 2)); err != nil {
			return err
		}
		row("New instance Ready meanwhile", "%.2f s", time.Since(started).Seconds())
		return r.await(ctx, "every runaway to fail", func() bool {
			return r.tally.count(func(s standing) bool { return s.phase == v2alpha1.InstancePhaseFailed }) == len(specs)
		})
	})
	if err == nil {
		err = r.expectLimits(ctx)
	}
	row("Runaway instances", "%d, all Failed after %.0f s", len(specs), during.elapsed.Seconds())
	row("The manager's own data", "%s before, at most %s meanwhile", before.managerPeak, during.managerPeak)
	row("Memory with its workers", "at most %s", during.peak)
	return err
}

// expectLimits checks that each failure is for the intended cause.
func (r *rig) expectLimits(ctx context.Context) error {
	var list v2alpha1.TemplateInstanceList
	err := r.Client.List(ctx, &list)
	for _, instance := range list.Items {
		ready := meta.FindStatusCondition(instance.Status.Conditions, v2alpha1.ConditionReady)
		if instance.Status.Phase == v2alpha1.InstancePhaseFailed && !namesALimit.MatchString(ready.Message) {
			err = errors.Join(err, fmt.Errorf("%s failed for another cause: %s", instance.Name, ready.Message))
		}
	}
	return err
}

func runawaySpecs(ctx context.Context) (specs []v2alpha1.TemplateSpec, err error) {
	for _, body := range runawayBodies {
		specs = append(specs, v2alpha1.TemplateSpec{GoTemplate: body})
		for _, sdk := range []v2alpha1.HelmVersion{v2alpha1.HelmV3, v2alpha1.HelmV4} {
			helm, err := serveChart(ctx, sdk, body)
			if err != nil {
				return nil, err
			}
			specs = append(specs, v2alpha1.TemplateSpec{Helm: &helm})
		}
	}
	for _, sdk := range []v2alpha1.HelmVersion{v2alpha1.HelmV3, v2alpha1.HelmV4} {
		helm, err := serveArchive(ctx, sdk, chartserver.Bomb())
		if err != nil {
			return nil, err
		}
		specs = append(specs, v2alpha1.TemplateSpec{Helm: &helm})
	}
	return specs, nil
}

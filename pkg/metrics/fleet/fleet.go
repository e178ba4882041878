// Package fleet reports the state of all Templates and instances to Prometheus. It counts them in the
// cache at each scrape, so a reconcile pays nothing and a deleted object leaves no series behind.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
)

const (
	cacheTimeout = 5 * time.Second
	pending      = "Pending"
)

// Prometheus gives the label "namespace" to the pod that it scrapes.
var (
	instancesDesc = prometheus.NewDesc("template_operator_instances",
		"Instances, by Template, phase and health. Those whose Template does not exist have empty Template labels.",
		[]string{"template_namespace", "template", "phase", "health"}, nil)
	phaseDesc = prometheus.NewDesc("template_operator_template_phase",
		"1 for the phase that a Template is in.", []string{"template_namespace", "template", "phase"}, nil)
	rolloutDesc = prometheus.NewDesc("template_operator_rollout_state",
		"1 for the reason of a Template's RolledOut condition, and 0 for the others.", []string{"template_namespace", "template", "state"}, nil)
	haltedDesc = prometheus.NewDesc("template_operator_versions_halted",
		"Earlier versions of a Template whose own rollouts have halted.", []string{"template_namespace", "template"}, nil)
	heldDesc = prometheus.NewDesc("template_operator_instances_held",
		"Instances that wait for their turn in a rollout, or for the approval of a prune.", []string{"template_namespace", "template", "reason"}, nil)

	rolloutStates = []string{v2alpha1.ReasonProgressing, v2alpha1.ReasonHalted, v2alpha1.ReasonPaused, v2alpha1.ReasonComplete}
)

// Collector is a manager's Runnable. Only the leader runs it, so that a sum over replicas is right.
type Collector struct {
	Cache client.Reader
}

// Start adds the collector to the manager's metrics.
func (c Collector) Start(context.Context) error { return ctrlmetrics.Registry.Register(c) }

// Describe implements prometheus.Collector.
func (c Collector) Describe(out chan<- *prometheus.Desc) {
	out <- instancesDesc
	out <- phaseDesc
	out <- rolloutDesc
	out <- haltedDesc
	out <- heldDesc
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	templates, instances := &v2alpha1.TemplateList{}, &v2alpha1.TemplateInstanceList{}
	err := errors.Join(c.Cache.List(ctx, templates, client.UnsafeDisableDeepCopy), c.Cache.List(ctx, instances, client.UnsafeDisableDeepCopy))
	if err != nil {
		out <- prometheus.NewInvalidMetric(instancesDesc, err)
		return
	}
	existing := sets.Set[types.NamespacedName]{}
	for i := range templates.Items {
		existing.Insert(client.ObjectKeyFromObject(&templates.Items[i]))
		describeTemplate(out, &templates.Items[i])
	}
	counts, held := map[[4]string]float64{}, map[[3]string]float64{}
	for i := range instances.Items {
		labels := labelsOf(&instances.Items[i], existing)
		counts[labels]++
		synced := status.Condition(instances.Items[i].Status.Conditions, v2alpha1.ConditionSynced)
		if synced.Reason == v2alpha1.ReasonRolloutPending || synced.Reason == v2alpha1.ReasonPruneBlocked {
			held[[3]string{labels[0], labels[1], synced.Reason}]++
		}
	}
	for labels, count := range held {
		out <- prometheus.MustNewConstMetric(heldDesc, prometheus.GaugeValue, count, labels[:]...)
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(instancesDesc, prometheus.GaugeValue, count, labels[:]...)
	}
}

func describeTemplate(out chan<- prometheus.Metric, template *v2alpha1.Template) {
	out <- prometheus.MustNewConstMetric(phaseDesc, prometheus.GaugeValue, 1,
		template.Namespace, template.Name, cmp.Or(string(template.Status.Phase), pending))
	rollout := meta.FindStatusCondition(template.Status.Conditions, v2alpha1.ConditionRolledOut)
	if rollout == nil {
		return
	}
	for _, state := range rolloutStates {
		value := 0.0
		if rollout.Reason == state {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(rolloutDesc, prometheus.GaugeValue, value, template.Namespace, template.Name, state)
	}
	halted := 0.0
	for _, version := range template.Status.Versions {
		if version.Reason == v2alpha1.ReasonHalted {
			halted++
		}
	}
	out <- prometheus.MustNewConstMetric(haltedDesc, prometheus.GaugeValue, halted, template.Namespace, template.Name)
}

func labelsOf(instance *v2alpha1.TemplateInstance, existing sets.Set[types.NamespacedName]) [4]string {
	template := instance.TemplateKey()
	if !existing.Has(template) {
		// A tenant can write any name here, and must not mint series with it.
		template = types.NamespacedName{}
	}
	health := "Unknown"
	switch reason := status.Condition(instance.Status.Conditions, v2alpha1.ConditionHealthy).Reason; reason {
	case v2alpha1.ReasonHealthy, v2alpha1.ReasonProgressing, v2alpha1.ReasonDegraded, v2alpha1.ReasonMissing:
		health = reason
	}
	return [4]string{template.Namespace, template.Name, cmp.Or(string(instance.Status.Phase), pending), health}
}

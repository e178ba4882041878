package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/controlplane"
)

const (
	// badImage never starts, and its Deployment says so. stuckImage never starts either, and says nothing.
	badImage   = "web:bad"
	stuckImage = "web:stuck"

	rolloutPending = "Synced=False/RolloutPending"
)

// staged is the spec of a Template with a rollout, whose fields go inside a flow map.
func staged(rollout string) string { return revert + anywhere + "rollout: {" + rollout + "}\n" }

// webFleet gives each instance a Deployment of its own name.
func webFleet(image string) string {
	return deployment("name: '{{ .instance.name }}'", "web", 1, "[{name: web, image: '"+image+"'}]")
}

// settingsFleet gives each instance a ConfigMap of its own name, which is healthy as soon as it exists.
func settingsFleet(value string) string { return configMap("'{{ .instance.name }}'", value) }

// instantiateFleet creates the instances app-000, app-001 and so on.
func (ns *namespace) instantiateFleet(size int) []instance {
	ns.t.Helper()
	fleet := make([]instance, size)
	for i := range fleet {
		fleet[i] = ns.instantiate(fmt.Sprintf("app-%03d", i), "")
	}
	return fleet
}

func (tpl template) awaitCounts(want v2alpha1.InstanceCounts) {
	tpl.ns.t.Helper()
	eventually(tpl.ns.t, func() error {
		var live v2alpha1.Template
		if err := tpl.read(&live); err != nil {
			return err
		}
		if got := live.Status.Instances; got == nil || *got != want {
			return tpl.explain(fmt.Errorf("the counts are %+v, not %+v", got, want))
		}
		return nil
	})
}

func allWell(size int32) v2alpha1.InstanceCounts {
	return v2alpha1.InstanceCounts{Total: size, Updated: size, Ready: size, Healthy: size}
}

// awaitStoredRevisions counts the Secrets that hold revisions of the Template.
func (tpl template) awaitStoredRevisions(want int) {
	tpl.ns.t.Helper()
	eventually(tpl.ns.t, func() error {
		var list corev1.SecretList
		err := cluster.Client.List(tpl.ns.t.Context(), &list, client.InNamespace(controlplane.OperatorNamespace))
		stored := slices.DeleteFunc(list.Items, func(s corev1.Secret) bool { return s.Annotations[prefix+"revision-of"] != tpl.ns.name+"/"+tpl.name })
		if err == nil && len(stored) != want {
			return fmt.Errorf("%d revisions are stored, not %d", len(stored), want)
		}
		return err
	})
}

// deploymentController stands in for the real one in one namespace, and keeps a record of what it saw.
type deploymentController struct {
	mu sync.Mutex
	// ran holds, for each image, the Deployments that ever had it, in order.
	ran map[string][]string
	// starting holds the Deployments whose latest change is not available yet. peak is the most there were.
	starting map[string]bool
	peak     int
}

func (ns *namespace) playDeployments() *deploymentController {
	ns.t.Helper()
	typed, err := kubernetes.NewForConfig(cluster.Admin)
	require.NoError(ns.t, err)
	c := &deploymentController{ran: map[string][]string{}, starting: map[string]bool{}}
	ctx, stop := context.WithCancel(ns.t.Context())
	handle := func(obj any) {
		if d, ok := obj.(*appsv1.Deployment); ok {
			if next := c.observe(d); next != nil {
				// After a conflict, the change that caused it brings another try.
				_, _ = typed.AppsV1().Deployments(ns.name).UpdateStatus(ctx, next, metav1.UpdateOptions{})
			}
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(typed, 0, informers.WithNamespace(ns.name))
	_, err = factory.Apps().V1().Deployments().Informer().AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: handle, UpdateFunc: func(_, obj any) { handle(obj) },
	})
	require.NoError(ns.t, err)
	factory.Start(ctx.Done())
	ns.t.Cleanup(func() {
		stop()
		factory.Shutdown()
	})
	return c
}

// observe returns the Deployment with the status that it should have, or nil if it has it.
func (c *deploymentController) observe(d *appsv1.Deployment) *appsv1.Deployment {
	c.mu.Lock()
	defer c.mu.Unlock()
	image, current := d.Spec.Template.Spec.Containers[0].Image, d.Status.ObservedGeneration == d.Generation
	if !slices.Contains(c.ran[image], d.Name) {
		c.ran[image] = append(c.ran[image], d.Name)
	}
	if c.starting[d.Name] = true; current && d.Status.AvailableReplicas > 0 {
		delete(c.starting, d.Name)
	}
	if c.peak = max(c.peak, len(c.starting)); current {
		return nil
	}
	d = d.DeepCopy()
	replicas := *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: replicas, UpdatedReplicas: replicas}
	switch image {
	case stuckImage:
	case badImage:
		d.Status.Conditions = []appsv1.DeploymentCondition{{Type: "Progressing", Status: "False", Reason: "ProgressDeadlineExceeded"}}
	default:
		d.Status.ReadyReplicas, d.Status.AvailableReplicas = replicas, replicas
		d.Status.Conditions = []appsv1.DeploymentCondition{
			{Type: "Progressing", Status: "True", Reason: "NewReplicaSetAvailable"}, {Type: "Available", Status: "True"},
		}
	}
	return d
}

func (c *deploymentController) everRan(image string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.ran[image])
}

// takePeak returns the most Deployments that were unavailable at once since the last call.
func (c *deploymentController) takePeak() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	peak := c.peak
	c.peak = 0
	return peak
}

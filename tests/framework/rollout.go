package framework

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	// BadImage never starts, and its Deployment says so.
	BadImage = "web:bad"
	// StuckImage never starts either, and its Deployment says nothing.
	StuckImage = "web:stuck"

	// RolloutPending is the condition of an instance that waits for its turn in a rollout.
	RolloutPending = "Synced=False/RolloutPending"
)

// Staged is the spec of a Template with a rollout, whose fields go inside a flow map.
func Staged(rollout string) string { return Revert + Anywhere + "rollout: {" + rollout + "}\n" }

// WebFleet gives each instance a Deployment of its own name.
func WebFleet(image string) string {
	return Deployment("name: '{{ .instance.name }}'", "web", 1, "[{name: web, image: '"+image+"'}]")
}

// SettingsFleet gives each instance a ConfigMap of its own name, which is healthy as soon as it exists.
func SettingsFleet(value string) string { return ConfigMap("'{{ .instance.name }}'", value) }

// InstantiateFleet creates the instances app-000, app-001 and so on.
func (ns *Namespace) InstantiateFleet(size int) []Instance {
	ns.T.Helper()
	fleet := make([]Instance, size)
	for i := range fleet {
		fleet[i] = ns.Instantiate(fmt.Sprintf("app-%03d", i), "")
	}
	return fleet
}

// AwaitCounts waits until the Template's status has these counts of instances.
func (tpl Template) AwaitCounts(want v2alpha1.InstanceCounts) {
	tpl.NS.T.Helper()
	Eventually(tpl.NS.T, func() error {
		var live v2alpha1.Template
		if err := tpl.Read(&live); err != nil {
			return err
		}
		if got := live.Status.Instances; got == nil || *got != want {
			return tpl.explain(fmt.Errorf("the counts are %+v, not %+v", got, want))
		}
		return nil
	})
}

// AllHealthy returns the counts of a Template whose instances are all updated, ready and healthy.
func AllHealthy(size int32) v2alpha1.InstanceCounts {
	return v2alpha1.InstanceCounts{Total: size, Updated: size, Ready: size, Healthy: size}
}

// AwaitStoredRevisions counts the Secrets that hold revisions of the Template, and returns them.
func (tpl Template) AwaitStoredRevisions(want int) (stored []corev1.Secret) {
	tpl.NS.T.Helper()
	Eventually(tpl.NS.T, func() error {
		var list corev1.SecretList
		err := Cluster.Client.List(tpl.NS.T.Context(), &list, client.InNamespace(controlplane.OperatorNamespace))
		stored = slices.DeleteFunc(list.Items, func(s corev1.Secret) bool { return s.Annotations[Prefix+"revision-of"] != tpl.NS.Name+"/"+tpl.Name })
		if err == nil && len(stored) != want {
			return fmt.Errorf("%d revisions are stored, not %d", len(stored), want)
		}
		return err
	})
	return stored
}

// DeploymentController stands in for the real one in one namespace, and remembers what it saw.
type DeploymentController struct {
	ns *Namespace

	mu sync.Mutex
	// seen holds the resourceVersion that each Deployment was last seen at.
	seen map[types.UID]string
	// ran holds, for each image, the Deployments that ever had it, in order.
	ran map[string][]string
	// starting holds the Deployments whose latest change is not available yet. peak is the most there were.
	starting map[string]bool
	peak     int
}

// RunDeploymentController writes the status of this namespace's Deployments until the test ends.
func (ns *Namespace) RunDeploymentController() *DeploymentController {
	ns.T.Helper()
	typed, err := kubernetes.NewForConfig(Cluster.Admin)
	require.NoError(ns.T, err)
	c := &DeploymentController{ns: ns, seen: map[types.UID]string{}, ran: map[string][]string{}, starting: map[string]bool{}}
	ctx, stop := context.WithCancel(ns.T.Context())
	handle := func(obj any) {
		if d, ok := obj.(*appsv1.Deployment); ok {
			if next := c.observe(d); next != nil {
				// After a conflict, the change that caused it brings another try.
				_, _ = typed.AppsV1().Deployments(ns.Name).UpdateStatus(ctx, next, metav1.UpdateOptions{})
			}
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(typed, 0, informers.WithNamespace(ns.Name))
	_, err = factory.Apps().V1().Deployments().Informer().AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: handle, UpdateFunc: func(_, obj any) { handle(obj) },
	})
	require.NoError(ns.T, err)
	factory.Start(ctx.Done())
	ns.T.Cleanup(func() {
		stop()
		factory.Shutdown()
	})
	return c
}

// observe returns the Deployment with the status that it should have, or nil if it has it.
func (c *DeploymentController) observe(d *appsv1.Deployment) *appsv1.Deployment {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen[d.UID] = d.ResourceVersion
	image, current := d.Spec.Template.Spec.Containers[0].Image, d.Status.ObservedGeneration == d.Generation
	if !slices.Contains(c.ran[image], d.Name) {
		c.ran[image] = append(c.ran[image], d.Name)
	}
	c.starting[d.Name] = true
	if current && d.Status.AvailableReplicas > 0 {
		delete(c.starting, d.Name)
	}
	c.peak = max(c.peak, len(c.starting))
	if current {
		return nil
	}
	d = d.DeepCopy()
	replicas := *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: replicas, UpdatedReplicas: replicas}
	switch image {
	case StuckImage:
	case BadImage:
		d.Status.Conditions = []appsv1.DeploymentCondition{{Type: "Progressing", Status: "False", Reason: "ProgressDeadlineExceeded"}}
	default:
		d.Status.ReadyReplicas, d.Status.AvailableReplicas = replicas, replicas
		d.Status.Conditions = []appsv1.DeploymentCondition{
			{Type: "Progressing", Status: "True", Reason: "NewReplicaSetAvailable"}, {Type: "Available", Status: "True"},
		}
	}
	return d
}

// catchUp waits until the watch has brought every change so far. A test may have read one from the server already.
func (c *DeploymentController) catchUp() {
	c.ns.T.Helper()
	var live appsv1.DeploymentList
	require.NoError(c.ns.T, Cluster.Client.List(c.ns.T.Context(), &live, client.InNamespace(c.ns.Name)))
	Eventually(c.ns.T, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, d := range live.Items {
			if order, err := resourceversion.CompareResourceVersion(c.seen[d.UID], d.ResourceVersion); err != nil || order < 0 {
				return fmt.Errorf("the watch has not brought Deployment %s at resourceVersion %s", d.Name, d.ResourceVersion)
			}
		}
		return nil
	})
}

// EverRan returns the Deployments that ever had an image, in order.
func (c *DeploymentController) EverRan(image string) []string {
	c.catchUp()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.ran[image])
}

// TakePeak returns the most Deployments that were unavailable at once since the last call.
func (c *DeploymentController) TakePeak() int {
	c.catchUp()
	c.mu.Lock()
	defer c.mu.Unlock()
	peak := c.peak
	c.peak = 0
	return peak
}

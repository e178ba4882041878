package hooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// A post hook may have the name of an ordinary object. Under Helm it replaces that object until the next
// upgrade, which writes the ordinary fields again. Helm 4 then removes the hook's other fields, and Helm 3 does not.

// hookManager owns what such a hook wrote, once the ordinary object has been applied again.
const hookManager = object.FieldManager + "-hook"

// Override gives each ordinary object the form in which a post hook has left it, so that a repair does not undo
// the hook. Call it before the objects are planned.
func (r *Runner) Override(objects []*apply.Object) {
	progress := r.resumed()
	for _, h := range slices.Concat(r.Run.otherPost, r.Run.post) {
		i := slices.IndexFunc(objects, func(o *apply.Object) bool { return o.ID == h.ID })
		if i < 0 {
			continue
		}
		o := objects[i]
		mark := r.markOfLastWrite(h, &progress, r.Applier.Inventory.Cached(o.Kind.Resource, o.ID))
		switch {
		case mark == "":
		case runs(h.ID) || h.has(onSuccess) || h.Kind != o.Kind || h.Err != nil:
			// It must not run again, is to be gone, is of a version that is not watched, or cannot be applied.
			o.Skipped = true
		default:
			h.annotate(mark)
			h.Body().DeepCopyInto(o.Body())
			o.Rendered = h.Rendered
		}
	}
}

// markOfLastWrite returns the value of annotationRun with which the hook has replaced the ordinary object, or "".
func (r *Runner) markOfLastWrite(h *hook, p *Progress, live *object.Live) string {
	if slices.Contains(r.Run.post, h) {
		index, ours := p.indexOf(live)
		started := h.index < p.Succeeded || (h.index == p.Succeeded && (p.StartedAt != nil || p.Failure != ""))
		// A run without a revision is from a version of the operator that undid the hook, and that must stay so.
		if (ours && index == h.index) || (started && p.Revision > 0) {
			return p.mark(h.index)
		}
	}
	// After a restore, only the object tells that the hook has run.
	if p.Complete && live != nil && live.Annotations.Get(annotationEvents) == h.Body().GetAnnotations()[annotationEvents] {
		return live.Annotations.Get(annotationRun)
	}
	return ""
}

// KeepHookFields lets what a post hook of an earlier run wrote outlast the apply of the ordinary object, as
// under Helm 3. Both are applied by one field manager, so it names a second owner of those fields. Call it after
// the objects are planned.
func (r *Runner) KeepHookFields(ctx context.Context, objects []*apply.Object) error {
	if r.Progress.Complete {
		return nil
	}
	for _, o := range objects {
		live := o.Live()
		if live == nil || o.Skipped || !IsHook(live) || !strings.Contains(live.Annotations.Get(annotationEvents), "post-") ||
			o.Body().GetAnnotations()[annotationRun] != "" {
			continue
		}
		fields := object.AppliedFields(live.Decode())
		delete(fields, "f:metadata")
		if len(fields) == 0 {
			continue
		}
		patch := object.Encode([]map[string]any{
			{"op": "test", "path": "/metadata/uid", "value": live.UID},
			{"op": "add", "path": "/metadata/managedFields/-", "value": map[string]any{
				"manager": hookManager, "operation": "Apply", "apiVersion": live.APIVersion, "fieldsType": "FieldsV1", "fieldsV1": fields,
			}},
		})
		_, err := r.Applier.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).
			Patch(ctx, o.ID.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: object.FieldManager})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s could not be taken back from its hook: %w", o.ID, rbac.Explain(err, o.Kind.Resource.GroupResource()))
		}
	}
	return nil
}

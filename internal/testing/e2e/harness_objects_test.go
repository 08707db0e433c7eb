package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/jsonpath"
)

// An objectClient reads and applies objects with kubectl's own library, in this process.
// The tests do so thousands of times, and a kubectl process costs more than the kpatch run that it checks.
type objectClient struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

// sharedObjects reaches the shared cluster. All tests use one, so that they share its discovery.
var sharedObjects = sync.OnceValue(func() *objectClient { return newObjectClient(shared.Config) })

func newObjectClient(config *rest.Config) *objectClient {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	cached := memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(config))
	return &objectClient{config: config, discovery: cached, mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}
}

func (c *objectClient) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

func (c *objectClient) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c *objectClient) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewShortcutExpander(c.mapper, c.discovery, nil), nil
}

func (c *objectClient) builder(namespace string) *resource.Builder {
	return resource.NewBuilder(c).Unstructured().NamespaceParam(namespace).DefaultNamespace().Flatten()
}

// apply is `kubectl apply --server-side`. It waits for a kind whose definition the server does not serve yet.
func (c *objectClient) apply(ctx context.Context, namespace, manager, manifest string) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollPeriod, pollLimit, true, func(context.Context) (bool, error) {
		// A text that starts with a brace would be taken for JSON.
		last = c.builder(namespace).Stream(strings.NewReader("---\n"+manifest), "the manifest").Do().Visit(func(info *resource.Info, err error) error {
			if err != nil {
				return err
			}
			return applyOne(info, manager)
		})
		if !meta.IsNoMatchError(last) {
			return true, nil
		}
		c.mapper.Reset()
		return false, nil
	})
	return errors.Join(err, last)
}

func applyOne(info *resource.Info, manager string) error {
	body, err := info.Object.(*unstructured.Unstructured).MarshalJSON()
	if err != nil {
		return err
	}
	options := &metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict}
	_, err = resource.NewHelper(info.Client, info.Mapping).Patch(info.Namespace, info.Name, types.ApplyPatchType, body, options)
	return err
}

// A selection is the arguments of `kubectl get` that say which objects it finds.
type selection struct {
	namespace, labels, fields string
	files, names              []string
}

func parseSelection(dir, namespace string, args []string) (selection, error) {
	var s selection
	flags := pflag.NewFlagSet("get", pflag.ContinueOnError)
	flags.StringVarP(&s.namespace, "namespace", "n", namespace, "")
	flags.StringVarP(&s.labels, "selector", "l", "", "")
	flags.StringVar(&s.fields, "field-selector", "", "")
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "")
	err := flags.Parse(args)
	for i, file := range s.files {
		if !filepath.IsAbs(file) {
			s.files[i] = filepath.Join(dir, file)
		}
	}
	s.names = flags.Args()
	return s, err
}

// found is what `kubectl get` finds.
type found struct {
	items []unstructured.Unstructured
	// single is true if the arguments named one object, which kubectl then prints without a List around it.
	single bool
}

// get is `kubectl get ARGS`, run in dir. It takes types, names, -f, -l, -n and --field-selector.
func (c *objectClient) get(dir, namespace string, args []string) (found, error) {
	wanted, err := parseSelection(dir, namespace, args)
	if err != nil {
		return found{}, fmt.Errorf("get %s: %w", args, err)
	}
	got, err := c.find(wanted)
	if err != nil {
		// A test may have defined the kind since the last discovery.
		c.mapper.Reset()
		got, err = c.find(wanted)
	}
	return got, err
}

func (c *objectClient) find(s selection) (found, error) {
	var got found
	result := c.builder(s.namespace).FilenameParam(false, &resource.FilenameOptions{Filenames: s.files}).
		LabelSelectorParam(s.labels).FieldSelectorParam(s.fields).ResourceTypeOrNameArgs(true, s.names...).Latest().Do()
	infos, err := result.IntoSingleItemImplied(&got.single).Infos()
	for _, info := range infos {
		got.items = append(got.items, *info.Object.(*unstructured.Unstructured))
	}
	return got, err
}

// format is `-o jsonpath=TEMPLATE`.
func (f found) format(template string) (string, error) {
	path := jsonpath.New("output").AllowMissingKeys(true)
	if err := path.Parse(template); err != nil {
		return "", err
	}
	list := &unstructured.UnstructuredList{Items: f.items}
	content := list.UnstructuredContent()
	if f.single && len(f.items) == 1 {
		content = f.items[0].Object
	}
	var text strings.Builder
	err := path.Execute(&text, content)
	return text.String(), err
}

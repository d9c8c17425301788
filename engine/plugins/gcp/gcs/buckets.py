"""Creating, changing and deleting buckets."""

from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.payloads import given
from engine.plugins.gcp.gcs.store import GcsLogin, GcsStore

StorageClass = Literal[
    "REGIONAL", "MULTI_REGIONAL", "NEARLINE", "COLDLINE", "STANDARD", "ARCHIVE", "DURABLE_REDUCED_AVAILABILITY"
]


class Bucket(Model):
    name: Annotated[str, "Its name."]
    uri: Annotated[str, "Its gs:// address."]
    location: Annotated[str | None, "Where it is."] = None
    index_page: Annotated[str | None, "Its web site's index page."] = None
    not_found_page: Annotated[str | None, "Its web site's page for a missing object."] = None


class IamConfiguration(Model):
    """Who may be given access."""

    uniform_bucket_level_access_enabled: Annotated[bool | None, "Use IAM alone, and no access lists."] = None
    public_access_prevention: Annotated[
        Literal["ENFORCED", "INHERITED", "UNSPECIFIED"] | None, "ENFORCED forbids public access."
    ] = None


class BucketTask(GcsLogin, RemoteTask):
    name: Annotated[str, "The bucket's name."]

    @property
    def target(self) -> str:
        return f"gs://{self.name}"


class BucketSettings(BucketTask):
    location: Annotated[str | None, "Where a new bucket is, such as EU or europe-west2."] = None
    storage_class: Annotated[StorageClass | None, "The class of new objects."] = None
    labels: Annotated[dict[str, str], "The bucket's labels."] = {}
    requester_pays: Annotated[bool | None, "Make readers pay for their requests."] = None
    versioning_enabled: Annotated[bool | None, "Keep the old versions of objects."] = None
    index_page: Annotated[str | None, "A web site's index page."] = None
    not_found_page: Annotated[str | None, "A web site's page for a missing object."] = None
    default_kms_key_name: Annotated[str | None, "The key that encrypts new objects."] = None
    default_event_based_hold: Annotated[bool | None, "Put a hold on new objects."] = None
    retention_period: Annotated[int | None, "For how many seconds objects cannot be deleted."] = None
    iam_configuration: Annotated[IamConfiguration, "Who may be given access."] = IamConfiguration()

    unsupported = ("lifecycleRules", "cors", "acl", "defaultAcl", "logging")

    class Output(Model):
        bucket: Annotated[Bucket, "The bucket."]
        created: Annotated[bool, "Whether it is new."] = False
        updated: Annotated[bool, "Whether it was changed."] = False

    def configured(self, store: GcsStore) -> Any:
        """The bucket with the flow's settings, as yet unsent."""
        iam = self.iam_configuration
        resource = given(
            storageClass=self.storage_class,
            labels=self.labels,
            billing=given(requesterPays=self.requester_pays),
            versioning=given(enabled=self.versioning_enabled),
            website=given(mainPageSuffix=self.index_page, notFoundPage=self.not_found_page),
            encryption=given(defaultKmsKeyName=self.default_kms_key_name),
            defaultEventBasedHold=self.default_event_based_hold,
            retentionPolicy=given(retentionPeriod=self.retention_period),
            iamConfiguration=given(
                uniformBucketLevelAccess=given(enabled=iam.uniform_bucket_level_access_enabled),
                publicAccessPrevention=iam.public_access_prevention and iam.public_access_prevention.lower(),
            ),
        )
        bucket = store.client.bucket(self.name)
        for name, value in resource.items():
            bucket._patch_property(name, value)
        return bucket

    def update(self, store: GcsStore) -> Output:
        (bucket := self.configured(store)).patch(retry=store.retry)
        return self.Output(bucket=self.described(bucket), updated=True)

    def described(self, bucket: Any) -> Bucket:
        site = bucket._properties.get("website", {})
        pages = {"index_page": site.get("mainPageSuffix"), "not_found_page": site.get("notFoundPage")}
        return Bucket(name=self.name, uri=self.target, location=bucket.location, **pages)


class CreateBucket(BucketSettings, tag="io.kestra.plugin.gcp.gcs.CreateBucket"):
    """Create a bucket."""

    if_exists: Annotated[Literal["ERROR", "UPDATE", "SKIP"], "What to do if it is already there."] = "ERROR"

    def work(self, context: RunContext) -> BucketSettings.Output:
        store = self.open_store(context)
        existing = store.client.lookup_bucket(self.name, retry=store.retry)
        if existing is None:
            bucket = store.client.create_bucket(self.configured(store), location=self.location, retry=store.retry)
            return self.Output(bucket=self.described(bucket), created=True)
        if self.if_exists == "ERROR":
            raise TaskError(f"the bucket {self.name} already exists", hint="ifExists: SKIP accepts that")
        return self.update(store) if self.if_exists == "UPDATE" else self.Output(bucket=self.described(existing))


class UpdateBucket(BucketSettings, tag="io.kestra.plugin.gcp.gcs.UpdateBucket"):
    """Change a bucket's settings."""

    tested_with = REQUEST_CHECK

    def work(self, context: RunContext) -> BucketSettings.Output:
        return self.update(self.open_store(context))


class DeleteBucket(BucketTask, tag="io.kestra.plugin.gcp.gcs.DeleteBucket"):
    """Delete a bucket."""

    force: Annotated[bool, "Delete its objects first."] = False

    class Output(Model):
        bucket: Annotated[str, "Its name."]
        bucket_uri: Annotated[str, "Its gs:// address."]

    def work(self, context: RunContext) -> Output:
        store = self.open_store(context)
        for item in store.objects(self.name, "", recursive=True, versions=True) if self.force else ():
            context.checkpoint()
            store.delete(item, for_good=True)
        store.client.bucket(self.name).delete(retry=store.retry)
        return self.Output(bucket=self.name, bucket_uri=self.target)

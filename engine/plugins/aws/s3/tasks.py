"""The tasks and the trigger of S3."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.aws.s3 import shared
from engine.plugins.aws.s3.shared import InBucket, Key, S3Collecting, S3Listing, S3Service, VersionId
from engine.plugins.aws.s3.store import S3Store
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.objects import (
    DeleteListTask,
    DownloadsTask,
    Limited,
    ListTask,
    ObjectTrigger,
    StoredObject,
    download,
)
from engine.plugins.common.payloads import given

Acl = Annotated[str | None, "A canned access list, such as private."]
Grantees = Annotated[str | None, "Who gets this permission, such as id=123."]
ValidateChecksum = Annotated[bool, "Check each download against the checksum that S3 keeps."]
StorageClass = Literal[
    "STANDARD", "REDUCED_REDUNDANCY", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER", "DEEP_ARCHIVE",
    "OUTPOSTS", "GLACIER_IR", "SNOW", "EXPRESS_ONEZONE",
]  # fmt: skip


class S3Login(AwsLogin, S3Service):
    __slots__ = ()

    force_path_style: Annotated[bool, "Put the bucket in the address's path, not in its host."] = False
    request_payer: Annotated[str | None, "Set to requester to pay for the request yourself."] = None
    expected_bucket_owner: Annotated[str | None, "Fail unless this account owns the bucket."] = None

    obsolete: ClassVar[dict[str, str]] = {
        "compatibilityMode": "one client serves AWS and compatible servers alike",
        "encodingType": "keys always arrive decoded",
    }
    tested_with: ClassVar[str] = "moto, an emulator, and SeaweedFS, a compatible server"

    def open_store(self, context: RunContext) -> S3Store:
        client = self.client(context, "s3", s3={"addressing_style": "path" if self.force_path_style else "auto"})
        store = S3Store(
            context, client, RequestPayer=self.request_payer, ExpectedBucketOwner=self.expected_bucket_owner
        )
        if getattr(self, "validate_checksum", False):
            store.reading["ChecksumMode"] = "ENABLED"
        return store


class CreateBucket(S3Login, InBucket, RemoteTask, tag="io.kestra.plugin.aws.s3.CreateBucket"):
    """Create a bucket in the region."""

    acl: Acl = None
    grant_full_control: Grantees = None
    grant_read: Grantees = None
    grant_read_acp: Grantees = field(default=None, name="grantReadACP")
    grant_write: Grantees = None
    grant_write_acp: Grantees = field(default=None, name="grantWriteACP")
    object_lock_enabled_for_bucket: Annotated[bool | None, "Allow objects to be locked."] = None

    class Output(Model):
        bucket: Annotated[str, "The bucket."]
        region: Annotated[str | None, "Its location, as S3 gives it."] = None

    def work(self, context: RunContext) -> Output:
        client = self.open_store(context).client
        region = client.meta.region_name
        settings = given(
            ACL=self.acl,
            GrantFullControl=self.grant_full_control,
            GrantRead=self.grant_read,
            GrantReadACP=self.grant_read_acp,
            GrantWrite=self.grant_write,
            GrantWriteACP=self.grant_write_acp,
            ObjectLockEnabledForBucket=self.object_lock_enabled_for_bucket,
            # S3 refuses to be told its default region.
            CreateBucketConfiguration=None if region in ("us-east-1", "aws-global") else {"LocationConstraint": region},
        )
        return self.Output(
            bucket=self.bucket, region=client.create_bucket(Bucket=self.bucket, **settings).get("Location")
        )


class Upload(S3Login, shared.UploadTask, tag="io.kestra.plugin.aws.s3.Upload"):
    """Upload one file or several. Large ones go in parts."""

    cache_control: Annotated[str | None, "The object's Cache-Control header."] = None
    content_encoding: Annotated[str | None, "The object's Content-Encoding header."] = None
    content_disposition: Annotated[str | None, "The object's Content-Disposition header."] = None
    content_language: Annotated[str | None, "The object's Content-Language header."] = None
    content_length: Annotated[int | None, "The file's size in bytes."] = None
    expires: Annotated[datetime | None, "When caches must drop the object."] = None
    acl: Acl = None
    storage_class: Annotated[StorageClass | None, "The class of storage."] = None
    server_side_encryption: Annotated[Literal["AES256", "AWS_KMS", "AWS_KMS_DSSE"] | None, "How it is encrypted."] = (
        None
    )
    bucket_key_enabled: Annotated[bool | None, "Use the bucket's key with AWS_KMS."] = None
    checksum_algorithm: Annotated[Literal["CRC32", "SHA1", "SHA256", "CRC32_C"] | None, "The checksum to keep."] = None
    checksum: Annotated[str | None, "The base64 checksum that the file must have."] = None
    object_lock_mode: Annotated[Literal["GOVERNANCE", "COMPLIANCE"] | None, "How the object is locked."] = None
    object_lock_legal_hold_status: Annotated[Literal["ON", "OFF"] | None, "Whether a legal hold applies."] = None
    object_lock_retain_until_date: Annotated[datetime | None, "When the lock ends."] = None
    tagging: Annotated[dict[str, str], "The object's tags."] = {}
    concurrent_uploads: Annotated[int, "How many files to send at once.", POSITIVE] = 50

    def __post_init__(self) -> None:
        if self.checksum and not self.checksum_algorithm:
            raise ValueError('"checksum" needs "checksumAlgorithm"')

    @property
    def settings(self) -> dict[str, Any]:
        from urllib.parse import quote, urlencode

        algorithm = self.checksum_algorithm and self.checksum_algorithm.replace("_", "")
        encryptions = {"AES256": "AES256", "AWS_KMS": "aws:kms", "AWS_KMS_DSSE": "aws:kms:dsse", None: None}
        return super().settings | given(
            CacheControl=self.cache_control,
            ContentEncoding=self.content_encoding,
            ContentDisposition=self.content_disposition,
            ContentLanguage=self.content_language,
            ContentLength=self.content_length,
            Expires=self.expires,
            ACL=self.acl,
            StorageClass=self.storage_class,
            ServerSideEncryption=encryptions[self.server_side_encryption],
            BucketKeyEnabled=self.bucket_key_enabled,
            ChecksumAlgorithm=algorithm,
            ObjectLockMode=self.object_lock_mode,
            ObjectLockLegalHoldStatus=self.object_lock_legal_hold_status,
            ObjectLockRetainUntilDate=self.object_lock_retain_until_date,
            Tagging=urlencode(self.tagging, quote_via=quote) or None,
            **{f"Checksum{algorithm}": self.checksum},
        )


class Download(S3Login, S3Listing, Limited, RemoteTask, tag="io.kestra.plugin.aws.s3.Download"):
    """Download one object by its key, or several by a prefix or a pattern."""

    key: Annotated[str | None, "The key of a single object."] = None
    version_id: VersionId = None
    validate_checksum: ValidateChecksum = False

    class Output(Model):
        uri: Annotated[str | None, "The stored file."] = None
        content_length: Annotated[int | None, "Its size in bytes."] = None
        content_type: Annotated[str | None, "Its media type."] = None
        metadata: Annotated[dict[str, str] | None, "Its owner's facts about it."] = None
        e_tag: Annotated[str | None, "Its entity tag."] = None
        version_id: VersionId = None
        checksum_algorithm: Annotated[str | None, "The kind of its checksum."] = None
        checksum_value: Annotated[str | None, "Its checksum."] = None
        files: Annotated[dict[str, Any] | None, "The same for each of several objects, by key."] = None

    def __post_init__(self) -> None:
        if (self.key, self.prefix, self.delimiter, self.regexp) == (None,) * 4:
            raise ValueError('set "key" for one object, or "prefix", "delimiter" or "regexp" for several')

    def work(self, context: RunContext) -> dict[str, Any]:
        store = self.open_store(context)
        store.reading |= given(VersionId=self.version_id)
        if self.key is not None and (self.prefix, self.delimiter, self.regexp) == (None,) * 3:
            return download(context, store, StoredObject(self.bucket, self.key))
        keys = [item.key for item in self.listed(context, store) if not item.is_folder]
        if not keys:
            context.log.warn(f"nothing matches in {self.target}")
        return {"files": {key: download(context, store, StoredObject(self.bucket, key)) for key in keys}}


class Copy(S3Login, shared.CopyTask, tag="io.kestra.plugin.aws.s3.Copy"):
    """Copy or move an object, without downloading it."""


class Delete(S3Login, InBucket, RemoteTask, tag="io.kestra.plugin.aws.s3.Delete"):
    """Delete one object."""

    key: Key
    bypass_governance_retention: Annotated[bool | None, "Delete it despite a GOVERNANCE lock."] = None
    mfa: Annotated[str | None, "The device's serial number and its code, if the bucket asks for them."] = None

    class Output(Model):
        version_id: VersionId = None
        delete_marker: Annotated[bool | None, "Whether a marker now hides the object's versions."] = None
        request_charged: Annotated[str | None, "Set if the requester paid."] = None

    def work(self, context: RunContext) -> Output:
        answer = self.open_store(context).delete(
            StoredObject(self.bucket, self.key),
            BypassGovernanceRetention=self.bypass_governance_retention,
            MFA=self.mfa,
        )
        return self.Output(
            version_id=answer.get("VersionId"),
            delete_marker=answer.get("DeleteMarker"),
            request_charged=answer.get("RequestCharged"),
        )


class List(S3Login, S3Listing, ListTask, tag="io.kestra.plugin.aws.s3.List"):
    """List the objects of a bucket."""

    Output = shared.Listed


class DeleteList(S3Login, S3Listing, DeleteListTask, tag="io.kestra.plugin.aws.s3.DeleteList"):
    """Delete the objects that match."""


class Downloads(S3Login, S3Collecting, DownloadsTask, tag="io.kestra.plugin.aws.s3.Downloads"):
    """Download the objects that match, and perhaps move or delete them."""

    validate_checksum: ValidateChecksum = False

    Output = shared.Downloaded


class Trigger(S3Login, S3Collecting, ObjectTrigger, tag="io.kestra.plugin.aws.s3.Trigger"):
    """Fire when objects appear or change, with a copy of each."""

    Output = shared.Listed

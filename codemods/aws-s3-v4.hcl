description = "Version 4 of the AWS provider configures this bucket setting as a resource of its own."
same_plan   = true

doc = <<-MD
  Each of these settings of an `aws_s3_bucket` moves to a new resource with the bucket's name, its `count` or
  `for_each`, its provider and its comments:

  | Setting | Resource |
  |---|---|
  | `acl` | `aws_s3_bucket_acl` |
  | `cors_rule` | `aws_s3_bucket_cors_configuration` |
  | `lifecycle_rule` | `aws_s3_bucket_lifecycle_configuration` |
  | `logging` | `aws_s3_bucket_logging` |
  | `policy` | `aws_s3_bucket_policy` |
  | `server_side_encryption_configuration` | `aws_s3_bucket_server_side_encryption_configuration` |
  | `versioning` | `aws_s3_bucket_versioning` |
  | `website` | `aws_s3_bucket_website_configuration`, which also takes over reads of `website_endpoint` and `website_domain` |

  Every instance gets an `import` block, so the plan shows imports and nothing else. They go to `imports.tf` in
  each root module, since Terraform ignores one in a child module. Delete them once every state has applied
  them: an import fails in a deployment that has no such bucket yet.

  A setting is refused, and the others still move, if it is a `dynamic` block, if it is read or ignored
  elsewhere, or if the files do not tell the bucket's name, as with `bucket_prefix`. Versioning stays where
  replication or an object needs it first, and everything stays in a bucket that sets `region`. The provider must be 4.9 or later.
  Other code that reads the bucket does not wait for the new resources, so add `depends_on` where a fresh deploy needs one first.

  | Assumption | You confirm that |
  |---|---|
  | `acls-enabled` | A bucket whose ACL may be `private` has ACLs switched on, as a new bucket does not. |
  | `once-versioned` | A bucket whose versioning may be off had it on before, so that AWS reports it as suspended. |
  | `tags-not-empty` | A lifecycle rule's `tags`, which cannot be evaluated here, hold at least one tag. |
MD

opt_in = true

require {
  condition     = provider_at_least("aws", "4.9")
  error_message = "before version 4.9 of the AWS provider, a bucket may plan to remove a setting that it no longer has; its constraint or lock file rules 4.9 out"
  code          = "old-version"
}

require {
  condition     = !has(this, "region")
  error_message = "the bucket has a region of its own, which the new resource and its import would not have"
}

rule "acl" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_acl" {
    take      = "acl"
    import_id = "${_parent.bucket},${_parent.acl}"
    body { bucket = _parent.id }
  }

  also "private" {
    match { acl = _acl }

    require {
      condition      = proven(value(_acl) != "private")
      error_message  = "a new bucket has ACLs switched off, and then takes the inline acl \"private\" but no aws_s3_bucket_acl; deleting that line is enough"
      unless_assumed = "acls-enabled"
    }
  }
}

rule "logging" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_logging" {
    take      = "logging"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
  also "prefix-is-now-required" {
    inside = "logging"
    when   = !has(this, "target_prefix")
    set {
      key   = "target_prefix"
      value = ""
    }
  }
}

rule "policy" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_policy" {
    take      = "policy"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
}

rule "cors" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_cors_configuration" {
    take      = "cors_rule"
    as        = "cors_rule"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
}

rule "website" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_website_configuration" {
    take       = "website"
    attributes = ["website_endpoint", "website_domain"]
    import_id  = _parent.bucket
    body { bucket = _parent.id }
  }
  also "index" {
    inside = "website"
    match { index_document = _suffix }
    replace {
      index_document {
        suffix = _suffix
      }
    }
  }
  also "error" {
    inside = "website"
    match { error_document = _key }
    replace {
      error_document {
        key = _key
      }
    }
  }
  also "redirect-with-protocol" {
    inside = "website"
    match { redirect_all_requests_to = _url }
    when = startswith(_url, "https://") || startswith(_url, "http://")
    replace {
      redirect_all_requests_to {
        host_name = eval(split("://", _url)[1])
        protocol  = eval(split("://", _url)[0])
      }
    }
  }
  also "redirect" {
    inside = "website"
    match { redirect_all_requests_to = _host }
    require {
      condition     = !strcontains(value(_host), "://")
      error_message = "the redirect may start with a protocol, which is now an argument of its own"
    }
    replace {
      redirect_all_requests_to {
        host_name = _host
      }
    }
  }
}

rule "encryption" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_server_side_encryption_configuration" {
    take      = "server_side_encryption_configuration"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
}

rule "versioning" {
  inside = "resource.aws_s3_bucket"
  require {
    condition = !(
      has(this, "replication_configuration") || is_used_in(this, "replication_configuration")
      || is_used_in(this, "aws_s3_bucket_replication_configuration")
    )
    error_message = "replication needs versioning on both buckets first, and would not wait for the new resource"
  }
  require {
    condition     = !is_used_in(this, "aws_s3_object") && !is_used_in(this, "aws_s3_bucket_object")
    error_message = "an object in this bucket would no longer wait for versioning, and could get no version"
  }

  extract "aws_s3_bucket_versioning" {
    take      = "versioning"
    as        = "versioning_configuration"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
  also "status" {
    inside = "versioning"
    match { enabled = _on }
    require {
      condition      = value(_on) == true
      error_message  = "only AWS knows whether this bucket's versioning is suspended or was never on"
      unless_assumed = "once-versioned"
    }
    replace { status = _on ? "Enabled" : "Suspended" }
  }
  also "status-missing" {
    inside = "versioning"
    require {
      condition     = has(this, "enabled")
      error_message = "versioning does not say whether it is enabled"
    }
  }
  also "mfa" {
    inside = "versioning"
    match { mfa_delete = _on }
    replace { mfa_delete = _on ? "Enabled" : "Disabled" }
  }
}

rule "lifecycle" {
  inside = "resource.aws_s3_bucket"
  extract "aws_s3_bucket_lifecycle_configuration" {
    take      = "lifecycle_rule"
    as        = "rule"
    import_id = _parent.bucket
    body { bucket = _parent.id }
  }
  also "status" {
    inside = "lifecycle_rule"
    match { enabled = _on }
    require {
      condition     = has(this, "id")
      error_message = "this rule's id was generated and is now required; copy it from the state"
    }
    replace { status = _on ? "Enabled" : "Disabled" }
  }

  # The first of these to claim prefix or tags wins.
  also "empty-tags" {
    inside = "lifecycle_rule"
    match { tags = _tags }
    require {
      condition      = length(value(_tags)) > 0
      error_message  = "the tags may be empty, and then need a filter without an `and` block"
      unless_assumed = "tags-not-empty"
    }
  }
  also "prefix-and-tags" {
    inside = "lifecycle_rule"
    match {
      prefix = _prefix
      tags   = _tags
    }
    replace {
      filter {
        and {
          prefix = _prefix
          tags   = _tags
        }
      }
    }
  }
  also "tags" {
    inside = "lifecycle_rule"
    match { tags = _tags }
    replace {
      filter {
        and {
          prefix = ""
          tags   = _tags
        }
      }
    }
  }
  also "prefix" {
    inside = "lifecycle_rule"
    match { prefix = _prefix }
    replace {
      filter {
        prefix = _prefix
      }
    }
  }
  also "no-filter" {
    inside = "lifecycle_rule"
    when   = !has(this, "prefix") && !has(this, "tags")
    replace {
      filter {
        prefix = ""
      }
    }
  }

  also "never-abort" {
    inside = "lifecycle_rule"
    match { abort_incomplete_multipart_upload_days = 0 }
    replace {}
  }
  also "abort" {
    inside = "lifecycle_rule"
    match { abort_incomplete_multipart_upload_days = _days }
    replace {
      abort_incomplete_multipart_upload {
        days_after_initiation = _days
      }
    }
  }
  also "dates" {
    inside = ["lifecycle_rule.transition", "lifecycle_rule.expiration"]
    match { date = _day }
    require {
      condition     = value(_day) != null
      error_message = "the date may be null, and then cannot take a time of day"
    }
    replace { date = "${_day}T00:00:00Z" }
  }
  also "noncurrent-days" {
    inside = ["lifecycle_rule.noncurrent_version_transition", "lifecycle_rule.noncurrent_version_expiration"]
    match { days = _days }
    replace { noncurrent_days = _days }
  }
}

example "acl-and-versioning" {
  before = <<-HCL
    resource "aws_s3_bucket" "logs" {
      bucket = "acme-logs"
      acl    = "public-read"

      # Required by the auditors.
      versioning {
        enabled = true
      }
    }
  HCL
  after  = <<-HCL
    resource "aws_s3_bucket" "logs" {
      bucket = "acme-logs"
    }

    resource "aws_s3_bucket_acl" "logs" {
      bucket = aws_s3_bucket.logs.id
      acl    = "public-read"
    }

    resource "aws_s3_bucket_versioning" "logs" {
      bucket = aws_s3_bucket.logs.id

      # Required by the auditors.
      versioning_configuration {
        status = "Enabled"
      }
    }

    import {
      to = aws_s3_bucket_acl.logs
      id = "acme-logs,public-read"
    }

    import {
      to = aws_s3_bucket_versioning.logs
      id = "acme-logs"
    }
  HCL
}

example "generated-name" {
  before  = <<-HCL
    resource "aws_s3_bucket" "logs" {
      bucket_prefix = "logs-"
      acl           = "public-read"
    }
  HCL
  reports = ["import id"]
}

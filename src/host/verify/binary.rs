//! Runs `plan` and `show -json` for one deployment.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use tempfile::TempDir;

use super::targets::Target;
use crate::host::error::{Error, Result};
use crate::model::{Engine, Plan};

impl Target {
    /// Without a `binary`, the engine's is looked up on PATH.
    pub fn plan(&self, binary: Option<&Path>) -> Result<Plan> {
        if self.is_terragrunt {
            return Err(Error::new(format!(
                "{} is a Terragrunt unit: save its plan with `terragrunt plan -out`, and give the output of \
                 `terragrunt show -json` to `tfrefit verify --plan`",
                self.label()
            )));
        }
        check_environment()?;
        let binary = match binary {
            Some(name) if name.components().count() == 1 => name.to_owned(),
            Some(path) => std::path::absolute(path).map_err(Error::io("run", path))?,
            None => self.find_binary()?,
        };
        let saved = PlanFile::new().map_err(Error::io("write in", &env::temp_dir()))?;
        let file = saved.path().display().to_string();
        let out = format!("-out={file}");
        let values = self.arguments.iter().map(String::as_str);
        let flags: Vec<&str> = ["-input=false", "-lock=false", &out]
            .into_iter()
            .chain(values)
            .collect();
        self.run(&binary, "plan", &flags)?;
        let shown = self.run(&binary, "show", &["-json", &file])?;
        Plan::parse(&shown)
            .map_err(|why| Error::new(format!("what `show` printed for {} {why}", self.label())))
    }

    fn run(&self, binary: &Path, command: &str, flags: &[&str]) -> Result<Vec<u8>> {
        let mut process = Command::new(binary);
        process
            .args([command, "-no-color"])
            .args(flags)
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        process.envs(
            self.workspace
                .iter()
                .map(|workspace| ("TF_WORKSPACE", workspace)),
        );
        let output = process.output().map_err(Error::io("run", binary))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        // The output of `show` holds secrets, and that of `plan` hides them.
        let is_quiet = output.stderr.trim_ascii().is_empty() && command == "plan";
        let said = String::from_utf8_lossy(if is_quiet {
            &output.stdout
        } else {
            &output.stderr
        });
        let name = binary.file_stem().unwrap_or_default().display();
        Err(Error::new(format!(
            "`{name} {command}` failed for {}:\n\n{}",
            self.label(),
            said.trim()
        )))
    }

    fn find_binary(&self) -> Result<PathBuf> {
        let locks = fs::read_to_string(self.folder.join(".terraform.lock.hcl")).unwrap_or_default();
        let mut files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names: &[&str] = match self.engine {
            Some(Engine::Terraform) => &["terraform"],
            Some(Engine::OpenTofu) => &["tofu"],
            None if locks.contains("registry.opentofu.org") => &["tofu", "terraform"],
            None if files.any(|it| it.path().extension().is_some_and(|it| it == "tofu")) => {
                &["tofu", "terraform"]
            }
            None => &["terraform", "tofu"],
        };
        let folders: Vec<PathBuf> =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let programs = names
            .iter()
            .map(|name| format!("{name}{}", env::consts::EXE_SUFFIX));
        let mut candidates =
            programs.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
        candidates
            .find(|file| file.is_file())
            .and_then(|file| std::path::absolute(file).ok())
            .ok_or_else(|| {
                Error::new(format!(
                    "found no `{}` on PATH; install it, or name it with --binary",
                    names.join("` or `")
                ))
            })
    }
}

/// OpenTofu does not mark a partial plan, so the flags that ask for one are looked for.
fn check_environment() -> Result<()> {
    for name in ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"] {
        for word in shlex::split(&env::var(name).unwrap_or_default()).unwrap_or_default() {
            let flag = word
                .trim_start_matches('-')
                .split('=')
                .next()
                .unwrap_or_default();
            if matches!(
                flag,
                "target" | "target-file" | "exclude" | "exclude-file" | "refresh-only"
            ) && !word.ends_with("=false")
            {
                return Err(Error::new(format!(
                    "{name} holds -{flag}, and such a plan says nothing of the rest; unset it, and run again"
                )));
            }
        }
    }
    Ok(())
}

/// A plan holds secrets, so it must not outlive the run.
enum PlanFile {
    /// Has no name in any folder, so that even a killed run leaves nothing.
    Nameless {
        path: PathBuf,
        _open: File,
    },
    InPrivateFolder(TempDir),
}

impl PlanFile {
    fn new() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        {
            let file = tempfile::tempfile()?;
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
            let path = Path::new("/proc/self")
                .canonicalize()
                .map(|own| own.join(format!("fd/{descriptor}")));
            if let Some(path) = path.ok().filter(|path| File::open(path).is_ok()) {
                return Ok(Self::Nameless { path, _open: file });
            }
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.tempdir().map(Self::InPrivateFolder)
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Nameless { path, .. } => path.clone(),
            Self::InPrivateFolder(folder) => folder.path().join("plan"),
        }
    }
}

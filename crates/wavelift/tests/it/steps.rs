//! The steps, their errors and the reflection.

use wavelift::{
    Cause, Compiler, ComputeState, Draw, Error, Feature, Host, Module, Options, Plan, Reflection, Shader, ShaderState,
    Stage, WaveSize, Words,
};

const S_BARRIER: u32 = 0xbf8a_0000;
const S_ENDPGM: u32 = 0xbf81_0000;

fn translate(address: u64, words: &[u32]) -> Result<Shader, Error> {
    let state = ShaderState::new(WaveSize::Wave64, Stage::Compute(ComputeState::new([10, 10, 1])));
    let options = Options { keep_wave: true, ..Options::default() };
    Compiler::new().translate(&Words { address, words }, address, &state, &options)
}

fn emit(shader: &Shader, host: &Host) -> Result<Module, Error> {
    Compiler::new().emit(shader, &Default::default(), host, &Default::default())
}

#[test]
fn a_module_depends_on_neither_address_nor_thread() {
    let [here, there] = [0x1000, 0x7000_0000].map(|address| translate(address, &[S_BARRIER, S_ENDPGM]).unwrap());
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| emit(&there, &Host::default())).join().unwrap());
    assert_eq!(emit(&here, &Host::default()).unwrap(), elsewhere.unwrap());
}

#[test]
fn a_shader_keeps_only_the_code_that_control_reaches() {
    const S_BRANCH_1: u32 = 0xbf82_0001;
    let shader = translate(0x1000, &[S_BARRIER, S_BRANCH_1, u32::MAX, S_ENDPGM, S_BARRIER]).unwrap();
    assert_eq!(shader.code().collect::<Vec<_>>(), [(0, &[S_BARRIER, S_BRANCH_1][..]), (12, &[S_ENDPGM][..])]);
    assert_eq!(shader.instructions(), 3);
}

#[test]
fn the_reflection_survives_json() {
    let host = Host { subgroup_size: 8, ..Host::default() };
    let reflection = emit(&translate(0, &[S_ENDPGM]).unwrap(), &host).unwrap().reflection;
    assert_eq!((reflection.plan, reflection.subgroup_size), (Plan::Folded, Some(8)));
    assert_eq!(reflection.local_size, Some([16, 1, 1]));
    let json = serde_json::to_value(&reflection).unwrap();
    assert_eq!(json["plan"], "folded");
    assert_eq!(json["features"][0], Feature::MaximalReconvergence.name());
    assert_eq!(serde_json::from_value::<Reflection>(json).unwrap(), reflection);
}

#[test]
fn errors_have_their_place() {
    let unreadable = translate(0x1000, &[S_BARRIER]).unwrap_err();
    assert_eq!(unreadable.to_string(), "0x1004: control reaches an address that is not in guest memory");
    let invalid = translate(0x1000, &[S_BARRIER, u32::MAX]).unwrap_err();
    assert!(invalid.to_string().starts_with("0x1004: ffffffff: "), "{invalid}");

    let host = Host { subgroup_size: 3, ..Host::default() };
    let refused = emit(&translate(0x1000, &[S_ENDPGM]).unwrap(), &host).unwrap_err();
    assert!(matches!(refused.cause, Cause::Lower(_)));
    assert!(refused.to_string().starts_with("0x1000: bf810000 s_endpgm: the subgroup size is 3"), "{refused}");
}

#[test]
fn a_pointer_that_leads_nowhere_is_an_error() {
    // s_load_dword s2, s[0:1]; v_mov_b32 v1, s2; global_store_dword v0, v1, s[0:1]
    let memory =
        Words { address: 0x1000, words: &[0xf400_0080, 0xfa00_0000, 0x7e02_0202, 0xdc70_8000, 0x100, S_ENDPGM] };
    let stage = Stage::Compute(ComputeState::new([32, 1, 1]));
    let state = ShaderState { user_sgpr_count: 2, ..ShaderState::new(WaveSize::Wave32, stage) };
    let shader = Compiler::new().translate(&memory, 0x1000, &state, &Options::default()).unwrap();
    let draw = Draw { entry: 0x1000, user_sgprs: &[0x7000, 0], memory: &memory };
    let error = shader.resolve(&draw, &Host::default(), &mut Default::default()).unwrap_err();
    assert!(error.to_string().ends_with("a scalar load reads 0x7000, which is not in guest memory"), "{error}");
}

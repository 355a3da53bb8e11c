// Recompiles a shader through P/Invoke, and lists what it binds. The declarations follow wavelift.h.
using System.Runtime.InteropServices;

internal static unsafe partial class Program
{
    private const string Library = "wavelift_c";
    private const ulong Entry = 0x1000;

    // v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm
    private static readonly uint[] Code = [0x34020082, 0xe0701000, 0x80000001, 0xbf810000];

    // A struct starts with its size, so each of these can stop after the last field that it needs.
#pragma warning disable CS0649
    private struct State
    {
        public nuint Size;
        public uint Arch, Stage, WaveSize, UserSgprCount, FloatMode, IeeeMode, Dx10Clamp, ScratchBytes, VgprCount;
        public uint FirstSharedVgpr, SharedVgprCount, WorkgroupX, WorkgroupY, WorkgroupZ;
    }

    private struct Draw
    {
        public nuint Size;
        public ulong Entry;
        public uint* UserSgprs;
        public nuint UserSgprCount;
        public delegate* unmanaged<nint, ulong, uint*, nuint, nuint> Read;
    }

    private struct ModuleInfo
    {
        public nuint Size;
        public uint* Spirv;
        public nuint SpirvWords;
        public uint Plan, SubgroupSize, BindingCount, PushedWords;
    }

    private struct Binding
    {
        public nuint Size;
        public uint Number, DescriptorType, Resource;
        public byte IsRead, IsWritten, IsAtomic, Compares;
        public ulong Address, Bytes;
    }
#pragma warning restore CS0649

    [LibraryImport(Library)] private static partial nint wavelift_host_new(uint subgroupSize);
    [LibraryImport(Library)] private static partial nint wavelift_compiler_new(nint cache);
    [LibraryImport(Library)] private static partial nint wavelift_resolved_new();
    [LibraryImport(Library)] private static partial nint wavelift_translate(nint compiler, Draw* draw, State* state, nint options, out nint shader);
    [LibraryImport(Library)] private static partial nint wavelift_resolve(nint shader, Draw* draw, nint host, nint resolved);
    [LibraryImport(Library)] private static partial nint wavelift_emit(nint compiler, nint shader, Draw* draw, nint resolved, nint host, nint layout, nint pipeline, out nint module);
    [LibraryImport(Library)] private static partial nint wavelift_module_info(nint module, ModuleInfo* info);
    [LibraryImport(Library)] private static partial nint wavelift_module_binding(nint module, nint resolved, uint index, Binding* binding);
    [LibraryImport(Library)] private static partial nint wavelift_error_message(nint error);
    [LibraryImport(Library)] private static partial void wavelift_error_free(nint error);

    [UnmanagedCallersOnly]
    private static nuint Read(nint context, ulong address, uint* words, nuint count)
    {
        ulong first = (address - Entry) / 4;
        if (first >= (ulong)Code.Length)
        {
            return 0;
        }
        int length = (int)Math.Min(count, (ulong)Code.Length - first);
        Code.AsSpan((int)first, length).CopyTo(new Span<uint>(words, length));
        return (nuint)length;
    }

    private static void Check(nint error)
    {
        if (error != 0)
        {
            string? message = Marshal.PtrToStringUTF8(wavelift_error_message(error));
            wavelift_error_free(error);
            throw new InvalidOperationException(message);
        }
    }

    private static int Main()
    {
        uint* userSgprs = stackalloc uint[] { 0x8000, 0, 256, 0x31016fac };
        var state = new State { Size = (nuint)sizeof(State), WaveSize = 64, UserSgprCount = 4, FloatMode = 0xc0, WorkgroupX = 64, WorkgroupY = 1, WorkgroupZ = 1 };
        var draw = new Draw { Size = (nuint)sizeof(Draw), Entry = Entry, UserSgprs = userSgprs, UserSgprCount = 4, Read = &Read };
        nint host = wavelift_host_new(32), compiler = wavelift_compiler_new(0), resolved = wavelift_resolved_new();
        Check(wavelift_translate(compiler, &draw, &state, 0, out nint shader));
        Check(wavelift_resolve(shader, &draw, host, resolved));
        Check(wavelift_emit(compiler, shader, &draw, resolved, host, 0, 0, out nint module));

        var info = new ModuleInfo { Size = (nuint)sizeof(ModuleInfo) };
        var binding = new Binding { Size = (nuint)sizeof(Binding) };
        Check(wavelift_module_info(module, &info));
        Check(wavelift_module_binding(module, resolved, 0, &binding));
        Console.WriteLine($"{info.SpirvWords} words of SPIR-V; binding {binding.Number} is {binding.Bytes} bytes at 0x{binding.Address:x}");
        return info.Spirv[0] == 0x07230203 && binding is { Address: 0x8000, Bytes: 256, IsWritten: 1 } ? 0 : 1;
    }
}
